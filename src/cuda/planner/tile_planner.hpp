#pragma once

#include <optional>

#include "cuda/device/tile.hpp"
#include "cuda/planner/units.hpp"
#include "reaxis/plan.hpp"

namespace reaxis::cuda {

/// A move as the staged kernel takes it.
struct Tiling {
  TiledMove tiled;
  Index shared_bytes;
  /// The units in a row of the destination.
  Index dst_run_units;
  /// Or-ed together: where each side's rows start, and how long the destination's are in shared
  /// memory.
  Index src_offset_bits;
  Index dst_offset_bits;
  Index dst_length_bits;
  /// With the move, and the tile's extents, in units.
  PlanInfo info;
};

/// For a move of units, with the cheapest tile but `rank`. There is none if it would take too many
/// tiles for one launch.
[[nodiscard]] std::optional<Tiling> plan_tiling(Move move, Units units, Index tile_bytes, int rank);

}  // namespace reaxis::cuda
