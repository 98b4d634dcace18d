// The estimate, and its variants. Costs are cycles for 16 bytes of output, as on a Zen 3 core.
#include "cpu/choice.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "core/integer.hpp"
#include "cpu/pattern.hpp"

namespace reaxis::cpu {
namespace {

// A side shorter than this does not fill a lane of the register transpose.
constexpr Index kNarrowBytes = 16;
// Beyond this, a register transpose of part of a lane is cheaper.
constexpr Index kMostTerms = 8;

void set_runs(Choice& choice, const Job& job) {
  const bool squares = choice.method == Method::squares;
  const bool bytes = job.dst_width == 1;
  if (choice.streaming) {
    choice.src_run = tuned("T_SRC", 1024);
    choice.dst_run = tuned("T_DST", squares ? (bytes ? 512 : 512) : 2048);
  } else {
    choice.src_run = tuned("T_SRC", 256);
    choice.dst_run = tuned("T_DST", squares ? 512 : 2048);
  }
  choice.source_order = tuned("T_ORD", 0);
  choice.buffered = tuned("T_BUF", choice.streaming && squares);
}

double matrix_cost(const Tiling& t, Index width, Method method) {
  const auto valid = [&](const Places& places) {
    Index count = 1;
    for (const int axis : places) count *= std::clamp<Index>(t.move.axes[axis].valid(), 1, t.tile[axis]);
    return count;
  };
  const Index cell = valid(t.cell) * width;
  const Index rows = valid(t.rows);
  const Index columns = valid(t.columns);
  const auto lanes = static_cast<double>(t.count(t.cell) * t.count(t.rows) * t.count(t.columns) * width) / kLaneBytes;
  const Index fewest = cell == 1 ? 4 : 2;
  if (method == Method::cells || std::min(rows, columns) < fewest) {
    return static_cast<double>(columns * (8 + rows * (1 + cell / 32)) + 10) / lanes;
  }
  const auto side = [&](Index count) {
    return std::min<Index>(std::bit_floor(static_cast<std::uint64_t>(count)), 32 / cell);
  };
  const Index squares = ceil_div(rows, side(rows)) * ceil_div(columns, side(columns));
  return static_cast<double>(squares * (side(rows) + side(columns) + 6) + 15) / lanes;
}

std::optional<double> shuffle_cost(const Tiling& t, Index width) {
  const Terms terms = find_terms(t, width, kMostTerms);
  if (terms.list.empty()) return std::nullopt;
  const Index lanes = std::ssize(terms.list) / terms.per_lane;
  const bool in_registers = terms.per_lane <= 4 && (lanes == 1 || lanes == terms.per_lane);
  const double per_lane = in_registers ? 0.5 + 0.5 * static_cast<double>(terms.per_lane)
                                       : 1.2 + 0.8 * static_cast<double>(terms.per_lane);
  const Index made = round_up(ceil_div(t.tile[t.rows.back()], t.period), 2) * lanes;
  return (static_cast<double>(made) * per_lane + 15) * kLaneBytes / static_cast<double>(t.count(t.rows) * width);
}

bool suits_squares(const Tiling& t, Index width) {
  const Index cell = t.count(t.cell) * width;
  return has_squares(cell) && !t.columns.empty() && t.move.axes[t.columns[0]].src_stride == cell;
}

bool fills_lines(const Tiling& t, Index width) {
  return t.count(t.cell) * std::min(t.count(t.rows), t.count(t.columns)) * width >= kLineBytes;
}

// The producers that can do the job, the cheapest first.
std::vector<Method> rank_methods(const Job& job, const Setting& setting, Choice choice) {
  const auto tile_for = [&](Method method) {
    choice.method = method;
    set_runs(choice, job);
    return tile_job(job, choice);
  };
  const Tiling matrix = tile_for(Method::squares);
  const Method plain = suits_squares(matrix, job.src_width) ? Method::squares : Method::cells;
  if (setting.options.strategy == Strategy::rows) return {Method::cells};
  const bool forced = setting.options.strategy == Strategy::narrow || tuned("T_SHUF", 0) == 1;
  const double cost = matrix_cost(matrix, job.src_width, plain);
  // No pattern is cheaper, and working one out takes microseconds.
  constexpr double kCheap = 1.5;
  if (!forced && (cost <= kCheap || (plain == Method::squares && fills_lines(matrix, job.src_width)) || setting.options.strategy)) return {plain};
  if (setting.isa->kernels->shuffles[0] == nullptr || job.pair_axis >= 0 || tuned("T_SHUF", 0) == 2) return {plain};
  const std::optional<double> shuffles = shuffle_cost(tile_for(Method::shuffles), job.src_width);
  if (!shuffles) return {plain};
  return forced || *shuffles < cost ? std::vector{Method::shuffles, plain}
                                    : std::vector{plain, Method::shuffles};
}

}  // namespace

Choice choose(const Job& job, const Setting& setting, unsigned variant) {
  Choice choice;
  choice.streaming = tuned("T_NT", setting.options.streaming.value_or(outgrows(setting.caches, setting.bytes)));
  choice.prefetching = tuned("T_PF", choice.streaming || setting.options.streaming || setting.bytes > setting.caches.last_level / 3);
  const std::vector<Method> methods = rank_methods(job, setting, choice);
  choice.method = methods[0];
  set_runs(choice, job);
  (void)variant;
  return choice;
}

Strategy strategy_of(const Job& job) {
  const Axes& axes = job.move.axes;
  if (axes.empty()) return Strategy::copy;
  const Axis& last = axes.back();
  if (last.src_stride == job.src_width && last.dst_stride == job.dst_width) {
    return axes.size() == 1 && last.padding == 0 ? Strategy::copy : Strategy::rows;
  }
  const Axis& nearest = *std::ranges::min_element(axes, {}, [](const Axis& axis) {
    return axis.src_stride == 0 ? INT64_MAX : magnitude(axis.src_stride);
  });
  const bool short_rows = last.extent * job.dst_width < kNarrowBytes;
  const bool short_columns = nearest.extent * job.src_width < kNarrowBytes;
  const bool many_axes = axes.size() > 3 && std::max(last.extent, nearest.extent) * job.src_width < kLineBytes;
  if (many_axes) return Strategy::packed;
  return short_rows || short_columns || &nearest == &last ? Strategy::narrow : Strategy::tiles;
}

}  // namespace reaxis::cpu
