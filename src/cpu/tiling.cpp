#include "cpu/tiling.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/integer.hpp"
#include "cpu/kernels/pump.hpp"

namespace reaxis::cpu {
namespace {

// Reading on for a few pages lets the hardware prefetcher and the TLB do their work.
constexpr Index kPanelRunBytes = 16384;
// Where a chain of written runs breaks off, two lines are written in parts, and so must be read.
constexpr Index kMinChainBytes = 4096;

using AxisOrder = PerAxis<int, kMaxMoveRank>;

// Fastest first. An axis that reads the same bytes again, or none, comes last.
AxisOrder order_by(const Axes& axes, Index Axis::*stride) {
  const auto key = [&](int i) {
    const bool still = axes[i].*stride == 0 || (stride == &Axis::src_stride && axes[i].valid() < 2);
    return std::pair(still ? std::numeric_limits<Index>::max() : magnitude(axes[i].*stride), -i);
  };
  AxisOrder order = AxisOrder::filled(axes.size(), 0);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](int a, int b) { return key(a) < key(b); });
  return order;
}

// The run that a tile has on one side, and the axis that would make it longer.
struct Frontier {
  Index run_bytes;
  Index step_bytes;  // what one more position of `axis` adds
  int axis;          // -1 if the tile is the whole move
};

Frontier frontier(const Axes& axes, const std::vector<Index>& tile, const AxisOrder& order,
                  Index width) {
  Index bytes = width;
  for (const int axis : order) {
    if (tile[axis] < axes[axis].extent) return {bytes * tile[axis], bytes, axis};
    bytes *= tile[axis];
  }
  return {bytes, bytes, -1};
}

// Evens out the tiles along the frontier's axis, in whole lines where they have room for that.
void even_out(const Axes& axes, std::vector<Index>& tile, const Frontier& side) {
  if (side.axis < 0) return;
  const Index extent = axes[side.axis].extent;
  Index& size = tile[side.axis];
  const Index per_line = kLineBytes / std::gcd(side.step_bytes, kLineBytes);
  size = std::min(size, round_up(ceil_div(extent, ceil_div(extent, size)), per_line));
}

// The axes along which panels must follow each other for the written chains to be long enough.
std::vector<bool> continuing_axes(const Axes& axes, const std::vector<Index>& tile,
                                  const AxisOrder& dst_order, Index width) {
  std::vector<bool> continuing(axes.size());
  bool any = false;
  Index chain_bytes = width;
  for (const int axis : dst_order) {
    if (any && chain_bytes >= kMinChainBytes) break;
    continuing[axis] = tile[axis] < axes[axis].extent;
    any = any || continuing[axis];
    chain_bytes *= axes[axis].extent;
  }
  return continuing;
}

}  // namespace

std::vector<Index> choose_tile(const Axes& axes, Widths widths, Index cell_bytes,
                               const TileGoal& goal) {
  const AxisOrder src_order = order_by(axes, &Axis::src_stride);
  const AxisOrder dst_order = order_by(axes, &Axis::dst_stride);
  std::vector<Index> tile(axes.size(), 1);
  Index bytes = cell_bytes;

  // Doubles an extent, or takes the whole axis rather than leave a sliver of it.
  const auto grow = [&](int axis) {
    const Index extent = axes[axis].extent;
    const Index others = bytes / tile[axis];
    const bool whole = extent < 3 * tile[axis] + 1 && others * extent <= goal.max_bytes;
    const Index size = whole ? extent : std::min(2 * tile[axis], extent);
    if (others * size > goal.max_bytes) return false;
    tile[axis] = size;
    bytes = others * size;
    return true;
  };

  while (true) {
    const Frontier src = frontier(axes, tile, src_order, widths.src);
    const Frontier dst = frontier(axes, tile, dst_order, widths.dst);
    const bool src_short = src.run_bytes < goal.src_run_bytes;
    const bool dst_short = dst.run_bytes < goal.dst_run_bytes;
    if (src.axis < 0 || (!src_short && !dst_short && bytes >= goal.min_bytes)) break;
    const bool src_first = src.run_bytes * goal.dst_run_bytes < dst.run_bytes * goal.src_run_bytes;
    if (!grow(src_first ? src.axis : dst.axis)) break;
  }
  const Frontier src = frontier(axes, tile, src_order, widths.src);
  const Frontier dst = frontier(axes, tile, dst_order, widths.dst);
  even_out(axes, tile, dst);
  if (src.axis != dst.axis) even_out(axes, tile, src);
  return tile;
}

Index TileOrder::steps() const {
  Index count = 1;
  for (const TileLoop& loop : loops) count *= loop.count;
  return count;
}

TileOrder order_tiles(const Axes& axes, const std::vector<Index>& tile, Widths widths,
                      Index max_panel_steps) {
  const AxisOrder src_order = order_by(axes, &Axis::src_stride);
  const AxisOrder dst_order = order_by(axes, &Axis::dst_stride);
  const std::vector<bool> continuing = continuing_axes(axes, tile, dst_order, widths.dst);
  const auto tiles_along = [&](int axis) { return ceil_div(axes[axis].extent, tile[axis]); };

  TileOrder order;
  std::vector<Index> in_panel(axes.size(), 1);
  Index run_bytes = widths.src;
  for (const int axis : src_order) {
    run_bytes *= tile[axis];
    if (continuing[axis]) break;
    const Index room =
        std::min(max_panel_steps / order.panel_steps, ceil_div(kPanelRunBytes, run_bytes));
    const Index tiles = tiles_along(axis);
    in_panel[axis] = ceil_div(tiles, ceil_div(tiles, room));
    if (in_panel[axis] > 1) order.loops.push_back({axis, in_panel[axis], 1});
    order.panel_steps *= in_panel[axis];
    run_bytes *= in_panel[axis];
    if (in_panel[axis] < tiles) break;
  }
  for (const int axis : dst_order) {
    const Index count = ceil_div(tiles_along(axis), in_panel[axis]);
    if (count > 1) order.loops.push_back({axis, count, in_panel[axis]});
  }
  return order;
}

}  // namespace reaxis::cpu
