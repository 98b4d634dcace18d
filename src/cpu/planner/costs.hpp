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
inline constexpr Index kPrefetchedWaitBytes = 36;
float patch_cycles(int registers, int loads, int stores);

/// How many rows that are `pitch` apart stay in the first-level cache of AMD's cores together.
inline constexpr Index kFullBand = 128;
inline constexpr Index kCollidingBand = 32;
Index band_for(Index pitch);
/// For squares on those cores, in a move of `bytes` that stays in the cache.
Hints hints_in_cache(Index bytes, Index rows, Index row_bytes, Index pitch);

double matrix_cost(const Tiling& tiling, Index width, Method method, const Kernels& kernels);
double shuffle_cost(const Tiling& tiling, Index width);

}  // namespace reaxis::cpu
