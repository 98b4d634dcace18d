// How a tiling meets the caches and the prefetchers.
#pragma once

#include "cpu/planner/tile_shape.hpp"

namespace reaxis::cpu {

/// The processor's own prefetcher follows this many ascending streams.
inline constexpr Index kMostStreams = 32;

/// The whole length of a tile's rows or columns, which go on in other tiles.
Index chain_bytes(const Tiling& t, const Places& chain, Index width);

/// Whether all runs of the destination start at the same place in a line.
bool has_aligned_runs(const Tiling& t);

/// To the next row in the source, and to the next column in the destination.
Offsets pitches_of(const Tiling& t);

/// Whether both lead to the same set of the first-level cache.
bool both_sides_collide(const Tiling& t);

/// Whether the stores of a square would wait for each other's place there.
bool stores_collide(const Tiling& t, Index cell);

/// Whether the processor prefetches the source by itself, if tiles go in the source's order.
bool reads_few_streams(const Tiling& t, Index width);

}  // namespace reaxis::cpu
