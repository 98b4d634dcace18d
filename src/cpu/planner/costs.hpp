// What the producers cost on a tiling, in cycles for 16 bytes of output, as on AMD's Zen cores.
#pragma once

#include <limits>

#include "cpu/planner/tile_shape.hpp"

namespace reaxis::cpu {

inline constexpr double kImpossible = std::numeric_limits<double>::infinity();

/// For one matrix of cells of this many bytes, by cells or by squares, in all.
Index matrix_cycles(Index cell, Index rows, Index columns, Method method, const Kernels& kernels);

/// For one patch, with the wait for the second-level cache. That adds a cycle to the other costs
/// for every `kWaitBytes`.
inline constexpr Index kWaitBytes = 24;
float patch_cycles(int registers, int loads, int stores);

double matrix_cost(const Tiling& tiling, Index width, Method method, const Kernels& kernels);
double shuffle_cost(const Tiling& tiling, Index width);

}  // namespace reaxis::cpu
