#include "inplace/three_passes.hpp"

#include <algorithm>
#include <cmath>

#include "core/integer.hpp"
#include "core/order.hpp"
#include "runtime/machine.hpp"

namespace reaxis::inplace {
namespace {

// A pass through buffers moves everything twice, once within the cache.
constexpr double kBufferPassCost = 1.5;
// Added each time that a tile doubles beyond half of L2.
constexpr double kCostPerDoubling = 0.2;
// Visiting a run at random costs as much as this many more bytes would.
constexpr double kVisitBytes = 256;

// What a permutation's tiles are measured against.
struct Geometry {
  Dims extents;
  Dims source_order;
  Dims result_order;
};

Geometry geometry_of(const Permutation& permutation) {
  Dims extents;
  Dims src_strides;
  Dims dst_strides;
  for (const Axis& axis : permutation.axes) {
    extents.push_back(axis.extent);
    src_strides.push_back(axis.src_stride);
    dst_strides.push_back(axis.dst_stride);
  }
  return {extents, fastest_first(src_strides), fastest_first(dst_strides)};
}

// Ascending, and none above `limit` but the extent itself.
std::vector<Index> divisors_of(Index extent, Index limit) {
  std::vector<Index> divisors{extent};
  for (Index small = 1; small <= limit && small * small <= extent; ++small) {
    if (extent % small != 0) continue;
    divisors.push_back(small);
    if (extent / small <= limit) divisors.push_back(extent / small);
  }
  std::sort(divisors.begin(), divisors.end());
  return divisors;
}

// Grows a tile by as little as gives it runs of `target` bytes on one side.
void lengthen_runs(const Permutation& permutation, const std::vector<std::vector<Index>>& divisors,
                   const Dims& order, Index target, Dims& tile) {
  Index bytes = permutation.width;
  for (const Index axis : order) {
    const Index extent = permutation.axes[axis].extent;
    const Index wanted = std::min(extent, ceil_div(target, bytes));
    const auto first = std::lower_bound(divisors[axis].begin(), divisors[axis].end(), wanted);
    tile[axis] = *std::find_if(first, divisors[axis].end(),
                               [&](Index divisor) { return divisor % tile[axis] == 0; });
    bytes *= tile[axis];
    if (bytes >= target) return;
  }
}

double cost_of(Index tile_bytes, Index source_run, Index result_run) {
  const double doublings =
      std::log2(2.0 * static_cast<double>(tile_bytes) / static_cast<double>(caches().l2));
  double cost = kBufferPassCost + kCostPerDoubling * std::max(0.0, doublings);
  for (const Index run : {source_run, result_run}) {
    if (run != tile_bytes) cost += 1 + kVisitBytes / static_cast<double>(run);
  }
  return cost;
}

}  // namespace

std::optional<Tiling> choose_tiling(const Permutation& permutation, Index max_tile_bytes) {
  const auto [extents, source_order, result_order] = geometry_of(permutation);
  std::vector<std::vector<Index>> divisors;
  for (const Axis& axis : permutation.axes) {
    divisors.push_back(divisors_of(axis.extent, max_tile_bytes));
  }

  std::optional<Tiling> best;
  const Index longest = std::min(max_tile_bytes, 2 * permutation.tensor_bytes());
  for (Index result_run = kMinRunBytes; result_run <= longest; result_run *= 2) {
    for (Index source_run = kMinRunBytes; source_run <= longest; source_run *= 2) {
      Dims tile = Dims::filled(permutation.axes.size(), 1);
      lengthen_runs(permutation, divisors, result_order, result_run, tile);
      lengthen_runs(permutation, divisors, source_order, source_run, tile);
      const Index bytes = element_count(tile) * permutation.width;
      if (bytes > max_tile_bytes) continue;
      const double cost =
          cost_of(bytes, permutation.width * contiguous_elements(tile, extents, source_order),
                  permutation.width * contiguous_elements(tile, extents, result_order));
      if (!best || cost < best->cost) best = {tile, cost};
    }
  }
  return best;
}

std::array<Permutation, 3> passes_of(const Permutation& permutation, const Dims& tile) {
  const auto [extents, source_order, result_order] = geometry_of(permutation);
  const Index tile_bytes = element_count(tile) * permutation.width;
  Dims grid = tile;
  for (int i = 0; i < grid.size(); ++i) grid[i] = extents[i] / tile[i];

  const bool needs_no_scatter =
      contiguous_elements(tile, extents, result_order) == element_count(tile);
  const Dims of_tiles =
      packed_strides(grid, needs_no_scatter ? result_order : source_order, tile_bytes);
  const Dims before = packed_strides(tile, source_order, permutation.width);
  const Dims after = packed_strides(tile, result_order, permutation.width);

  std::array<Move, 3> moves;
  // An axis has a stride at each of four stages, and each pass goes from one to the next.
  const auto add_axis = [&](Index extent, const std::array<Index, 4>& strides) {
    for (std::size_t pass = 0; pass < moves.size() && extent > 1; ++pass) {
      moves[pass].axes.push_back({extent, strides[pass], strides[pass + 1]});
    }
  };
  const Index whole = permutation.tensor_bytes();
  add_axis(permutation.batch, {whole, whole, whole, whole});
  for (int i = 0; i < tile.size(); ++i) {
    const Axis& axis = permutation.axes[i];
    add_axis(grid[i],
             {axis.src_stride * tile[i], of_tiles[i], of_tiles[i], axis.dst_stride * tile[i]});
    add_axis(tile[i], {axis.src_stride, before[i], after[i], axis.dst_stride});
  }
  return {Permutation::of(moves[0], permutation.width),
          Permutation::of(moves[1], permutation.width),
          Permutation::of(moves[2], permutation.width)};
}

}  // namespace reaxis::inplace
