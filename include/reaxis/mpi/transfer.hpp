// One-sided transfers, the counterpart of pto-isa's TPUT and TGET. The peer takes no part, so an
// error is thrown on the calling rank alone, before anything is sent.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "reaxis/mpi/window.hpp"

namespace reaxis::mpi {

inline constexpr Index kTileRowAlignment = 32;
inline constexpr Index kDefaultTransferScratch = Index{512} << 10;

/// Sees each tile between its load and its store, in row-major order, and may change it. The tile
/// holds the elements from index `origin` on. Its last axis is contiguous, and each row starts on
/// a multiple of `kTileRowAlignment`.
using TileFunction = std::function<void(const View& tile, const Dims& origin)>;

struct TransferOptions {
  /// The most that the staging tiles may take together.
  Index scratch_bytes = kDefaultTransferScratch;
  /// Two tiles, so that one is loaded while the other is stored; otherwise one.
  bool ping_pong = true;
  /// A tile's extents along the last axes, such as {rows, columns}. By default the budget decides.
  std::optional<Dims> tile{};
  TileFunction on_tile{};
  /// For `put`: `dst += src`, atomically for each element. Integers wrap around.
  bool add = false;
  /// The caller's memory for the tiles. If given, it is the budget; it must be row-aligned.
  std::span<std::byte> workspace{};
};

/// Both return once the data has arrived. The views have equal shape and type, and any strides. If
/// they overlap, the result is as if `src` had been copied first.
REAXIS_API void put(const ConstView& src, const RemoteView& dst,
                    const TransferOptions& options = {});
REAXIS_API void get(const RemoteView& src, const View& dst, const TransferOptions& options = {});

namespace detail {
class Pending;
}

/// A transfer under way. The last copy of an event waits when it is destroyed.
class REAXIS_API Event {
 public:
  /// One that is complete.
  Event() = default;
  explicit Event(std::shared_ptr<detail::Pending> pending) : pending_(std::move(pending)) {}

  /// Returns once the data has arrived.
  void wait();
  /// Whether it has. Where a transfer needs the peer's help, as over TCP, this may have to
  /// wait for a put; docs/mpi.md says when.
  [[nodiscard]] bool test();

 private:
  std::shared_ptr<detail::Pending> pending_;
};

/// For dense views. Nothing is staged, so the local memory is in use until the event completes.
[[nodiscard]] REAXIS_API Event put_async(const ConstView& src, const RemoteView& dst);
[[nodiscard]] REAXIS_API Event get_async(const RemoteView& src, const View& dst);

}  // namespace reaxis::mpi
