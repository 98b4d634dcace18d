#pragma once

#include <optional>

#include "cuda/device/tile.hpp"
#include "cuda/planner/box.hpp"

namespace reaxis::cuda {

struct PlannedPattern {
  Pattern pattern;
  /// The accesses that shared memory serves, one after another, to rearrange a tile.
  Index wavefronts;
};

/// How to take a box of `unit`-byte units from its source's rows to its destination's. There is no
/// way if the box does not divide into few enough copies of a small enough part.
[[nodiscard]] std::optional<PlannedPattern> plan_pattern(const Box& box, Index unit);

}  // namespace reaxis::cuda
