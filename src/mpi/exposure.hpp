// What lies behind a `Window`. Its data stays in one passive-target epoch for its whole life.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include "core/host_buffer.hpp"
#include "mpi/channel.hpp"
#include "reaxis/mpi/window.hpp"

namespace reaxis::mpi {

/// The MPI objects. Their channel frees them once no rank's arrays or events refer to them.
struct WindowHandles final : Collectable {
  /// Null for the caller's memory on a single rank, which Open MPI 4 cannot expose.
  MPI_Win data = MPI_WIN_NULL;
  /// A few bytes on each rank, whose exclusive lock serves as that rank's mutex.
  MPI_Win mutexes = MPI_WIN_NULL;
  std::byte* base = nullptr;
  /// One of these holds the memory of an allocated window, so that it outlives MPI.
  std::shared_ptr<std::byte> shared_memory;
  std::unique_ptr<HostBuffer> own_memory;

  ~WindowHandles() override;
  void free_together() override;
};

namespace detail {

class Exposure {
 public:
  /// The part of a rank's MPI window that users see.
  struct Region {
    Index start;
    Index bytes;
  };

  std::shared_ptr<Channel> channel;
  std::shared_ptr<WindowHandles> handles;
  std::vector<Region> regions;
  /// A process may hold an MPI lock only once, so its threads take turns.
  std::mutex adding;

  [[nodiscard]] MPI_Win win() const { return handles->data; }
  [[nodiscard]] bool is_self(int peer) const { return peer == channel->place().rank; }
  [[nodiscard]] MPI_Aint displacement(int peer, Index offset) const {
    return regions[peer].start + offset;
  }

  void check_peer(int peer) const;
  void check_inside(const RemoteView& view) const;
  /// Returns once this rank's transfers have arrived at `peer`.
  void flush(int peer) const;
  /// Orders this rank's own loads and stores of window memory with the transfers of others.
  void sync() const;
};

}  // namespace detail

/// The window of a transfer, once it is known to be open and the two sides to fit.
std::shared_ptr<detail::Exposure> window_for_put(const ConstView& src, const RemoteView& dst);
std::shared_ptr<detail::Exposure> window_for_get(const RemoteView& src, const View& dst);

}  // namespace reaxis::mpi
