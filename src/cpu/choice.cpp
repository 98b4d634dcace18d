// The estimate, and its variants. Costs are cycles for 16 bytes of output, as on a Zen 3 core.
#include "cpu/choice.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "core/integer.hpp"
#include "cpu/pattern.hpp"

namespace reaxis::cpu {
namespace {

// A side shorter than this does not fill a lane of the register transpose.
constexpr Index kNarrowBytes = 16;
// Beyond this, a register transpose of part of a lane is cheaper.
constexpr Index kMostTerms = 8;

// No pattern costs much less, and working one out takes microseconds.
constexpr double kCheapCost = 1.5;
constexpr double kImpossible = std::numeric_limits<double>::infinity();

// The contiguous bytes of a tile in the source and in the destination.
struct Runs {
  Index src;
  Index dst;
};
constexpr Runs kCachedRuns{256, 512};
constexpr Runs kSequentialRuns{512, 2048};
// Rows that start anywhere in a line overlap the next tile, which a longer run makes up for.
constexpr Runs kRaggedRuns{512, 1024};
constexpr Runs kAlignedRuns{1024, 512};
// Few source rows at a time, each long enough for the processor's own prefetcher.
constexpr Runs kCarriedRuns{4096, 128};
// Carried rows begin and end with ordinary stores, which hold up the streaming ones.
constexpr Index kMinCarriedRowBytes = 4096;
// What a change to longer runs multiplies them by.
constexpr Index kLonger = 4;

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
    return std::min<Index>(std::bit_floor(static_cast<std::uint64_t>(count)), (cell % 3 == 0 ? 12 : 32) / cell);
  };
  const Index squares = ceil_div(rows, side(rows)) * ceil_div(columns, side(columns));
  return static_cast<double>(squares * (side(rows) + side(columns) + 6) + 15) / lanes;
}

double shuffle_cost(const Tiling& t, Index width) {
  const bool wide = t.window == kLineBytes;
  const Terms terms = find_terms(t, width, wide ? 2 * kMostTerms : kMostTerms);
  if (terms.list.empty()) return kImpossible;
  const Index windows = std::ssize(terms.list) / terms.per_window;
  const bool in_registers = windows == 1 ? terms.per_window <= 8 : terms.per_window <= 4 && windows == terms.per_window;
  const auto count = static_cast<double>(terms.per_window);
  const double each = (in_registers ? 0.5 + 0.5 * count : 1.0 + 0.7 * count) * (wide ? 2.2 : 1);
  const Index made = round_up(ceil_div(t.tile[t.rows.back()], t.period), wide ? 1 : 2) * windows;
  return (static_cast<double>(made) * each + 15) * kLaneBytes / static_cast<double>(t.count(t.rows) * width);
}

bool suits_squares(const Tiling& t, Index width) {
  const Index cell = t.count(t.cell) * width;
  return has_squares(cell) && !t.columns.empty() && t.move.axes[t.columns[0]].src_stride == cell;
}

bool fills_lines(const Tiling& t, Index width) {
  return t.count(t.cell) * std::min(t.count(t.rows), t.count(t.columns)) * width >= kLineBytes;
}

// The destination's rows, before they meet the axis along which the source is contiguous.
struct Rows {
  Index bytes;
  bool aligned;
  Index source_bytes;
  bool of_whole_lanes;
};

Rows find_rows(const Tiling& t, const Job& job) {
  Rows rows{t.count(t.cell) * job.dst_width, true, t.count(t.cell) * job.src_width, divides_lane(t.count(t.cell) * job.src_width)};
  for (int place = 0; place < t.move.axes.size(); ++place) {
    const Axis& axis = t.move.axes[place];
    if (contains(t.columns, place)) rows.source_bytes *= axis.extent;
    if (contains(t.rows, place)) {
      rows.bytes *= axis.extent;
    } else if (!contains(t.cell, place)) {
      rows.aligned &= axis.dst_stride % kLineBytes == 0;
    }
  }
  return rows;
}

class Chooser {
 public:
  Chooser(const Job& job, const Setting& setting, unsigned variant)
      : job_(job), setting_(setting), variant_(variant) {}

  Choice choose() {
    const PlanOptions& options = setting_.options;
    const Index bytes = setting_.bytes;
    const Caches& cache = setting_.caches;
    const bool may_stream = bytes > 2 * cache.l2 && bytes < 2 * cache.last_level;
    choice_.streaming = options.streaming.value_or(outgrows(cache, bytes) != (may_stream && has(Change::stores)));
    choice_.prefetching = choice_.streaming || options.streaming || (bytes > 4 * cache.l2) != has(Change::prefetch);

    const Tiling matrix = tile_for(Method::squares);
    const Method method = choose_method(matrix);
    set_method(method);
    const bool short_cells = matrix.count(matrix.cell) * job_.src_width < kLaneBytes && !matrix.columns.empty();
    if (method == Method::cells && short_cells) set_runs(kRaggedRuns);
    if (method == Method::squares && choice_.streaming) stream_squares(find_rows(matrix, job_));

    if (has(Change::order)) choice_.source_order = !choice_.source_order;
    if (has(Change::destination_runs)) {
      const bool shorter = choice_.buffered && choice_.dst_run == kRaggedRuns.dst;
      choice_.dst_run = shorter ? kAlignedRuns.dst : choice_.dst_run * kLonger;
    }
    if (has(Change::source_runs)) choice_.src_run *= kLonger;
    return choice_;
  }

 private:
  [[nodiscard]] bool has(Change change) const { return (variant_ >> static_cast<int>(change) & 1U) != 0; }

  void set_runs(Runs runs) {
    choice_.src_run = runs.src;
    choice_.dst_run = runs.dst;
  }

  void set_method(Method method) {
    choice_.method = method;
    set_runs(method != Method::squares ? kSequentialRuns : choice_.streaming ? kRaggedRuns : kCachedRuns);
    choice_.source_order = choice_.streaming;
  }

  Tiling tile_for(Method method) {
    set_method(method);
    return tile_job(job_, choice_);
  }

  Method choose_method(const Tiling& matrix) {
    const Index width = job_.src_width;
    const std::optional<Strategy> forced = setting_.options.strategy;
    if (forced == Strategy::rows) return Method::cells;
    const Method plain = suits_squares(matrix, width) ? Method::squares : Method::cells;
    if (setting_.isa->kernels->shuffles[0] == nullptr || job_.pair_axis >= 0) return plain;

    const double cost = matrix_cost(matrix, width, plain);
    const bool narrow = forced == Strategy::narrow;
    const bool wide = plain == Method::squares && fills_lines(matrix, width);
    const bool other = has(Change::producer);
    if (!narrow && (forced || wide || (cost <= kCheapCost && !other))) return plain;
    const double shuffles = choose_window();
    if (shuffles == kImpossible) return plain;
    const bool cheaper = cost > kCheapCost && shuffles < cost;
    return narrow || cheaper != other ? Method::shuffles : plain;
  }

  // Returns the cost of the better one.
  double choose_window() {
    const auto cost_with = [&](Index window) {
      choice_.window = window;
      return shuffle_cost(tile_for(Method::shuffles), job_.src_width);
    };
    const bool has_lines = setting_.isa->kernels->vector_bytes == kLineBytes;
    const double lines = has_lines ? cost_with(kLineBytes) : kImpossible;
    if (lines <= kCheapCost) return lines;
    const double lanes = cost_with(kLaneBytes);
    if (lines < lanes) choice_.window = kLineBytes;
    return std::min(lines, lanes);
  }

  void stream_squares(const Rows& rows) {
    const bool long_rows = rows.bytes >= kMinCarriedRowBytes && rows.of_whole_lanes && !job_.converting && job_.pair_axis < 0;
    const bool estimate = setting_.isa->kernels->vector_bytes == kLineBytes &&
                          (!rows.aligned || !setting_.caches.likes_write_bursts);
    choice_.buffered = !long_rows || estimate == has(Change::producer);
    if (!choice_.buffered) {
      set_runs(kCarriedRuns);
      choice_.source_order = false;
      choice_.prefetching = rows.source_bytes < kCarriedRuns.src;
    } else if (rows.aligned) {
      set_runs(kAlignedRuns);
      choice_.source_order = false;
    }
  }

  const Job& job_;
  const Setting& setting_;
  unsigned variant_;
  Choice choice_;
};

}  // namespace

Choice choose(const Job& job, const Setting& setting, unsigned variant) {
  return Chooser(job, setting, variant).choose();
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
