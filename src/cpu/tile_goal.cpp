#include "cpu/tile_goal.hpp"

#include <algorithm>

namespace reaxis::cpu {
namespace {

// Beyond the cache, shorter runs cost bandwidth, and longer ones gain nothing.
constexpr Index kShortRunBytes = 256;
constexpr Index kLongRunBytes = 512;
// A destination row up to this long goes into one tile, to save the lines at its ends a read.
constexpr Index kMaxWholeRowBytes = 2048;
// A plan's tables have an entry for each run, however short.
constexpr Index kMaxRunsPerTile = 4096;

// The destination's contiguous bytes up to the source's fastest axis. Tiles that cut such a row
// cannot carry its first and last lines.
Index destination_row_bytes(const Axes& axes, Widths widths) {
  Index bytes = widths.dst;
  for (int i = axes.size() - 1; i >= 0; --i) {
    if (axes[i].dst_stride != bytes || axes[i].src_stride == widths.src) break;
    bytes *= axes[i].extent;
  }
  return bytes;
}

}  // namespace

// Tiles are measured in first-level caches. Larger ones have longer runs, but their buffers are
// slower to fill and to drain.
TileGoal goal_for(const Axes& axes, Widths widths, const Route& route, const Caches& cache,
                  Index max_bytes) {
  const Move shared{0, 0, axes};
  const Index shortest_run = std::min(contiguous_bytes(shared, &Axis::src_stride, widths.src),
                                      contiguous_bytes(shared, &Axis::dst_stride, widths.dst));
  const auto capped = [&](Index bytes) {
    return std::min(
        {bytes, cache.l2 / 4, max_bytes, std::min(shortest_run, max_bytes) * kMaxRunsPerTile});
  };
  const Index l1 = cache.l1;
  // In the cache, long written runs keep workers out of each other's lines.
  if (!route.prefetching)
    return {kShortRunBytes, 2 * kLongRunBytes, capped(4 * l1), capped(4 * l1)};
  if (!route.streaming) return {kLongRunBytes, kLongRunBytes, capped(l1 / 2), capped(4 * l1)};

  const Index row = destination_row_bytes(axes, widths);
  // With no buffer to fill, long reads pay more than long writes.
  if (route.unbuffered) {
    return row > kShortRunBytes && row <= kMaxWholeRowBytes
               ? TileGoal{kShortRunBytes, row, capped(l1 / 2), capped(4 * l1)}
               : TileGoal{kLongRunBytes, kShortRunBytes, capped(l1 / 2), capped(2 * l1)};
  }
  // The epilogue has a third buffer, and may read the destination too.
  if (route.converting) return {kShortRunBytes, 2 * kLongRunBytes, capped(l1 / 2), capped(l1)};
  // Whole runs need no square of lines, so both buffers can stay in the first level.
  const bool keeps_runs = !axes.empty() && axes.back().src_stride == widths.src &&
                          axes.back().extent * widths.src >= kLineBytes / 2;
  if (keeps_runs) return {kShortRunBytes, kLongRunBytes, capped(l1 / 4), capped(l1 / 2)};
  if (row > kLongRunBytes && row <= kMaxWholeRowBytes) {
    return {kShortRunBytes / 2, row, capped(l1), capped(4 * l1)};
  }
  return {kShortRunBytes, kLongRunBytes, capped(l1 / 2), capped(2 * l1)};
}

}  // namespace reaxis::cpu
