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
/// Squares that prefetch along their rows wait less.
inline constexpr Index kPrefetchedWaitBytes = 36;
float patch_cycles(int registers, int loads, int stores);

/// The part of a matrix's cycles that patches must stay under. The cycles are AMD's, and Intel's
/// byte permutes are slower, so elsewhere patches must plainly do less work.
inline float patch_margin(const Caches& cache) { return cache.likes_write_bursts ? 1.0F : 0.6F; }

/// The most rows that the first-level cache of AMD's cores holds, with three lines of each: two
/// that are read, and one on its way.
inline constexpr std::int16_t kBandRows = 128;

/// Whether lines that are `pitch` apart can use at most `1 / share` of that cache's 64 sets.
inline bool crowds(Index pitch, Index share = 8) { return pitch % (share * kLineBytes) == 0; }

/// Whether squares gain by prefetching along rows, in a move of `bytes` that stays in the cache.
bool is_wide(Index bytes, Index rows, Index row_bytes);
/// Whether a square's rows or columns evict each other. `pitches` lead to the next of each.
bool is_crowded(Offsets pitches, Index cell);
/// For squares in the cache of AMD's cores.
Hints hints_in_cache(bool wide, Offsets pitches, Index cell);

double matrix_cost(const Tiling& tiling, Index width, Method method, const Kernels& kernels);
double shuffle_cost(const Tiling& tiling, Index width);

}  // namespace reaxis::cpu
