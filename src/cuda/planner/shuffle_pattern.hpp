#pragma once

#include <optional>

#include "cuda/device/tile.hpp"
#include "cuda/planner/box.hpp"

namespace reaxis::cuda {

/// How a box divides for rearranging: into copies of a part, which consists of items.
struct Division {
  /// The items of a part along each axis.
  Dims part;
  /// The accesses that shared memory serves, one after another, to rearrange a tile.
  Index wavefronts = 0;
};

/// For a box of `unit`-byte units. There is none if the box does not divide into few enough copies
/// of a small enough part; nor need there be if it takes more than `most_wavefronts`.
[[nodiscard]] std::optional<Division> divide(const Box& box, Index unit, double most_wavefronts);

/// Fills in how to take the box from its source's rows to its destination's.
void plan_pattern(const Box& box, Index unit, const Division& division, ShufflePattern& pattern);

}  // namespace reaxis::cuda
