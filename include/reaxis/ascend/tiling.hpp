// A model of the host code with which CANN tiles Transpose and TransposeV2. Nothing here runs on an
// NPU, and nothing predicts a time.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "reaxis/ascend/simulator.hpp"
#include "reaxis/view.hpp"

namespace reaxis::ascend {

enum class ChipFamily : std::uint8_t { ascend910, ascend950, kirin };

struct Chip {
  std::string name;
  ChipFamily family = ChipFamily::ascend950;
  /// Vector cores.
  Index cores = 0;
  /// The part of each core's unified buffer (UB) that a kernel may use.
  Index ub_bytes = 0;
};

/// A family such as "ascend950" or a part such as "Ascend910B4", in any case. Throws if unknown.
[[nodiscard]] REAXIS_API Chip find_chip(std::string_view name);

struct TilingOptions {
  /// If empty, "ascend950" for `tiling` and "ascend910b" for `tiling_v2`.
  std::string chip{};
  /// In place of the chip's own: 1 to 1024 cores, and 64 bytes to 2 MiB.
  std::optional<Index> cores{};
  std::optional<Index> ub_bytes{};
  /// Whether `tiling` tries GATHER, and VCONV and VCONV_021.
  bool gather = false;
  bool vconv = false;
  /// `tiling` takes SMALL_SHAPE below this many bytes. By default 4,000,000; with `vconv`, as on
  /// the one chip that tries it, 1,000,000, or 400,000 where N_LAST would apply.
  std::optional<Index> small_shape_bytes{};
  /// SMALL_SHAPE makes each core's share a multiple of this many bytes; by default 128.
  std::optional<Index> share_alignment_bytes{};
  /// SMALL_SHAPE moves a last axis that stays a run to a thread, rather than an element.
  bool simt_runs = false;
};

/// A member of the tiling data, under CANN's name. An array has several values.
struct TilingField {
  std::string name;
  std::vector<Index> values;
};

/// A sentence for people, under a fixed name for programs.
struct TilingNote {
  std::string name;
  std::string text;
};

/// How a core divides its unified buffer.
struct BufferUse {
  /// 2 in ping-pong, 0 if the strategy goes without a buffer.
  int slots = 0;
  /// 2 if a tile is loaded into one buffer and stored from another.
  int buffers_per_slot = 0;
  Index buffer_bytes = 0;
  /// What the largest tile needs of one buffer, alignment included.
  Index tile_bytes = 0;
  /// GATHER's table of indices.
  Index index_bytes = 0;
};

struct TilingInfo {
  /// With the cores and the buffer size that were planned for.
  Chip chip;
  Dims shape;
  Dims axes;
  DType dtype;
  /// Without axes of extent 1, and with those merged that stay together. TransposeV2 keeps all.
  Dims reduced_shape;
  Dims reduced_axes;

  Index key = 0;
  std::string strategy;
  std::string reason;
  /// The strategies that come earlier in CANN's order, each with why it was not taken.
  std::vector<TilingNote> passed_over;
  /// The cores that the kernel is launched on.
  Index cores = 0;
  /// Bytes of device memory that the operator asks for.
  Index workspace = 0;
  std::vector<TilingField> fields;
  /// Whether that option was given, and applies.
  bool simt_runs = false;

  /// What the tiles cut up: `reduced_shape`, except that SMALL_SHAPE cuts the flattened output.
  Dims tiled_shape;
  Index tile_count = 0;
  /// The elements that each core moves.
  std::vector<Index> core_elements;
  BufferUse buffer;
  /// The contiguous bytes of the largest tile, in the input and in the output.
  Index read_burst_bytes = 0;
  Index write_burst_bytes = 0;

  /// Where CANN's formulas go wrong for this shape.
  std::vector<TilingNote> findings;
  /// What may cost speed, or deserves a second look.
  std::vector<TilingNote> warnings;
};

/// A box of `TilingInfo::tiled_shape`.
struct Tile {
  Index core = 0;
  Dims origin;
  Dims extent;
};

namespace planner {
struct Schedule;
}

/// Made by `tiling` and `tiling_v2`. Immutable, and safe to use from many threads.
class REAXIS_API Tiling {
 public:
  Tiling(TilingInfo info, std::shared_ptr<const planner::Schedule> schedule);

  [[nodiscard]] const TilingInfo& info() const { return info_; }
  /// The value of a field that is no array. Throws if this strategy has no such field.
  [[nodiscard]] Index field(std::string_view name) const;

  /// Tiles are numbered core by core, in the order that each core takes them. 0 is the largest.
  [[nodiscard]] Tile tile(Index number) const;
  [[nodiscard]] Tile tile_at(const Dims& position) const;

  /// Runs the key's kernel on the simulator. Throws, with `dst` untouched, if a tile does not fit
  /// or the simulator finds anything. Only the size of the views' elements has to be the planned
  /// one. The kernel is given `workspace`, and needs none.
  void run(const ConstView& src, const View& dst, std::span<std::byte> workspace = {}) const;
  /// The same on temporary operands of at most 1 GiB, for its counts and findings. The wait is as
  /// in `LaunchOptions`.
  [[nodiscard]] Profile profile(std::optional<SourceLine> dropped_wait = {}) const;

 private:
  TilingInfo info_;
  std::shared_ptr<const planner::Schedule> schedule_;
};

/// The Transpose operator of the Ascend 950. That of other chips is not modelled, and throws.
[[nodiscard]] REAXIS_API Tiling tiling(const Dims& shape, const Dims& axes, DType dtype,
                                       const TilingOptions& options = {});

/// The TransposeV2 operator of the 910B, the 910_93 and Kirin.
[[nodiscard]] REAXIS_API Tiling tiling_v2(const Dims& shape, const Dims& axes, DType dtype,
                                          const TilingOptions& options = {});

struct OperatorChoice {
  /// "Transpose" or "TransposeV2".
  std::string name;
  std::string reason;
};

/// The operator that `aclnnPermute` launches.
[[nodiscard]] REAXIS_API OperatorChoice permute_operator(const Dims& shape, const Dims& axes,
                                                         DType dtype,
                                                         std::string_view chip = "ascend910b");

}  // namespace reaxis::ascend
