#include "cuda/planner/tile_planner.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/fail.hpp"
#include "core/integer.hpp"
#include "cuda/planner/shuffle_pattern.hpp"

namespace reaxis::cuda {
namespace {

// A launch of the most moves then stays within a grid's 2^31 - 1 blocks.
constexpr Index kMaxTiles = Index{1} << 28;
// A fast axis of up to this many elements gives the strategy the name narrow.
constexpr Index kMaxNarrowExtent = 8;

// Rows are read forwards, so a reversed fast axis is turned round where the destination allows.
void turn_source_forwards(Move& move, Units units) {
  for (Axis& axis : move.axes) {
    if (axis.src_stride != -units.src || axis.dst_stride == units.dst || axis.padding != 0)
      continue;
    move.src_offset += (axis.extent - 1) * axis.src_stride;
    move.dst_offset += (axis.extent - 1) * axis.dst_stride;
    axis = {axis.extent, -axis.src_stride, -axis.dst_stride};
  }
}

struct Choice {
  Box box;
  Division division;
  double cost;
};

Choice choose_tile(const Move& move, Units units, Index tile_bytes, int rank) {
  // Cheapest first, and no more than reach `rank`.
  std::vector<Choice> best;
  best.reserve(rank + 2);
  double limit = std::numeric_limits<double>::infinity();
  search_tiles(move, units, tile_bytes, [&](const Candidate& candidate) {
    if (const auto division =
            divide(candidate.box, units.src, candidate.wavefronts_within(limit))) {
      const double cost = candidate.cost_with(division->wavefronts);
      best.insert(std::ranges::upper_bound(best, cost, {}, &Choice::cost),
                  {candidate.box, *division, cost});
      if (std::ssize(best) > rank + 1) best.pop_back();
      if (std::ssize(best) > rank) limit = best.back().cost;
    }
    return limit;
  });
  // A tile of one unit is among the candidates, and has a pattern.
  return best.back();
}

bool is_cut(const Move& move, const Box& box, Index a) {
  return box.extents[a] > 1 && box.extents[a] < move.axes[a].extent;
}

// Fastest first. Tiles that share sectors or DRAM pages then run at about the same time.
std::vector<int> order_of_tiles(const Move& move, const Box& box) {
  std::vector<int> order(move.axes.size());
  std::iota(order.rbegin(), order.rend(), 0);
  const auto distance = [&](int a) {
    const Axis& axis = move.axes[a];
    if (is_cut(move, box, a)) return Index{-1};
    return std::min(magnitude(axis.src_stride), magnitude(axis.dst_stride));
  };
  std::stable_sort(order.begin(), order.end(),
                   [&](int a, int b) { return distance(a) < distance(b); });
  return order;
}

TileSide describe_side(const Move& move, const Box& box, const std::vector<int>& order, Index unit,
                       bool is_source) {
  const BoxSide& own = is_source ? box.src : box.dst;
  const auto describe_axis = [&](Index a) {
    const Axis& axis = move.axes[a];
    const int cut = !is_cut(move, box, a) ? -1 : a == order[0] ? 0 : 1;
    return TileAxis{is_source ? axis.src_stride : axis.dst_stride,
                    is_source ? axis.valid() : axis.extent, Divisor::of(box.extents[a]),
                    static_cast<std::uint16_t>(own.shared_strides[a]),
                    static_cast<std::int16_t>(cut)};
  };
  TileSide side{};
  side.offset = is_source ? move.src_offset : move.dst_offset;
  side.run = own.run_axes.empty() ? TileAxis{0, 1, Divisor::of(1), 0, -1}
                                  : describe_axis(own.run_axes.back());
  side.run_step = static_cast<U32>(own.run_units / side.run.size.value * unit);
  side.shared_offset = static_cast<U32>(own.shared_offset);
  side.table_offset = static_cast<U32>(own.table_offset);
  side.slots = SlotGrid::of(own.rows, ceil_div(own.run_units * unit, kVectorBytes));
  side.rows = static_cast<U32>(own.rows);
  for (const Index a : own.row_axes) side.row_axes[side.row_rank++] = describe_axis(a);
  return side;
}

Index offset_bits(const TiledMove& tiled, U32 which) {
  const TileSide& side = tiled.sides[which];
  Index bits = side.offset;
  for (U32 a = 0; a < side.row_rank; ++a) bits |= side.row_axes[a].stride;
  for (U32 a = 0; a < tiled.outer_rank; ++a) {
    if (tiled.outer[a].tiles.value > 1) bits |= tiled.outer[a].steps[which];
  }
  return bits;
}

Strategy name_strategy(const Move& move, const Box& box) {
  if (!box.rearranges) return Strategy::rows;
  const auto spanned = std::count_if(box.extents.begin(), box.extents.end(),
                                     [](Index extent) { return extent > 1; });
  const auto is_narrow = [&](const BoxSide& side) {
    return !side.run_axes.empty() && move.axes[side.run_axes[0]].extent <= kMaxNarrowExtent;
  };
  if (spanned <= 3 && (is_narrow(box.src) || is_narrow(box.dst))) return Strategy::narrow;
  return spanned <= 2 ? Strategy::tiles : Strategy::packed;
}

std::string describe_kernel(const Box& box, const ShufflePattern& pattern, Units units) {
  const std::string rearranged =
      pattern.steps == 0 ? ""
      : pattern.cell_words != 0
          ? concat(", rearranged in cells of ", 4 * pattern.cell_words, " bytes")
          : concat(", rearranged in ", pattern.item_bytes, "-byte words");
  return concat("staged through ", box.shared_bytes, " bytes of shared memory: reads ",
                box.src.rows, " x ", box.src.run_units * units.src, " bytes, writes ", box.dst.rows,
                " x ", box.dst.run_units * units.dst, rearranged);
}

}  // namespace

std::optional<Tiling> plan_tiling(Move move, Units units, Index tile_bytes, int rank) {
  turn_source_forwards(move, units);
  const Choice choice = choose_tile(move, units, tile_bytes, rank);
  const Box& box = choice.box;
  const std::vector<int> order = order_of_tiles(move, box);

  Tiling tiling{};
  TiledMove& tiled = tiling.tiled;
  PlanInfo& info = tiling.info;
  info.tile_count = 1;
  for (const int a : order) {
    const Axis& axis = move.axes[a];
    const Index size = box.extents[a];
    const Index tiles = ceil_div(axis.extent, size);
    if (tiles == 1 && size > 1) continue;
    info.tile_count *= tiles;
    if (info.tile_count >= kMaxTiles) return std::nullopt;
    tiled.outer[tiled.outer_rank++] = {{size * axis.src_stride, size * axis.dst_stride},
                                       Divisor::of(tiles),
                                       static_cast<U32>(ceil_div(axis.valid(), size))};
  }
  tiled.sides[kSource] = describe_side(move, box, order, units.src, true);
  tiled.sides[kDestination] = describe_side(move, box, order, units.src, false);
  tiled.has_padding = move.has_padding();
  plan_pattern(box, units.src, choice.division, tiled.pattern);

  tiling.shared_bytes = box.shared_bytes;
  tiling.dst_run_units = box.dst.run_units;
  tiling.src_offset_bits = offset_bits(tiled, kSource);
  const TileSide& written = tiled.sides[kDestination];
  tiling.dst_offset_bits = offset_bits(tiled, kDestination);
  tiling.dst_length_bits = written.run.bound * written.run_step;

  info.strategy = name_strategy(move, box);
  info.kernel = describe_kernel(box, tiled.pattern, units);
  info.move = move;
  for (int a = 0; a < move.axes.size(); ++a) {
    info.tile.push_back(std::min(box.extents[a], move.axes[a].extent));
  }
  info.tile_order.assign(order.rbegin(), order.rend());
  return tiling;
}

}  // namespace reaxis::cuda
