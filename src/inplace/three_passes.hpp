// Any permutation in three passes, if its extents have suitable factors. The tensor is cut into
// tiles that hold long runs of both the source and the result. Source runs are moved so that each
// tile is contiguous, the tiles are permuted through a buffer, and their runs go to their places.
// A tile that is contiguous in the source or the result saves the first pass or the last.
#pragma once

#include <array>
#include <optional>

#include "inplace/phases.hpp"

namespace reaxis::inplace {

struct Tiling {
  /// For each axis, a divisor of its extent.
  Dims tile;
  /// In passes of a plain copy, roughly.
  double cost = 0;
};

/// The cheapest tiling whose runs have `kMinRunBytes` and whose tiles at most `max_tile_bytes`.
std::optional<Tiling> choose_tiling(const Permutation& permutation, Index max_tile_bytes);

/// Gather, permute each tile, scatter.
std::array<Permutation, 3> passes_of(const Permutation& permutation, const Dims& tile);

}  // namespace reaxis::inplace
