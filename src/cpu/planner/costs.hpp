// What the producers cost on a tiling, in cycles for 16 bytes of output, as on AMD's Zen cores.
#pragma once

#include <limits>

#include "cpu/planner/tiling.hpp"

namespace reaxis::cpu {

inline constexpr double kImpossible = std::numeric_limits<double>::infinity();

/// Of cells or of squares.
double matrix_cost(const Tiling& tiling, Index width, Method method);
double shuffle_cost(const Tiling& tiling, Index width);

}  // namespace reaxis::cpu
