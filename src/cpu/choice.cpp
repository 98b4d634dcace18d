// The estimate, and its variants. The sizes were measured on AMD's Zen 3 and Zen 4.
#include "cpu/choice.hpp"

#include <algorithm>

#include "core/integer.hpp"
#include "cpu/costs.hpp"

namespace reaxis::cpu {
namespace {

// No pattern costs much less, and working one out takes microseconds.
constexpr double kCheapCost = 1.5;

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
// Lines of 1- and 2-byte cells come from more source rows than that prefetcher follows.
constexpr Runs kCarriedNarrowRuns{1024, 128};
// Carried rows begin and end with ordinary stores, which hold up the streaming ones.
constexpr Index kMinCarriedRowBytes = 4096;
// See `Caches::likes_write_bursts`.
constexpr Index kCollidingBytes = 4096;
// What a change to longer runs multiplies them by.
constexpr Index kLonger = 4;

bool suits_squares(const Tiling& t, Index width) {
  const Index cell = t.count(t.cell) * width;
  const bool padded = !t.cell.empty() && t.move.axes[t.cell.back()].padding > 0;
  return !padded && has_squares(cell) && !t.columns.empty() &&
         t.move.axes[t.columns[0]].src_stride == cell;
}

bool fills_lines(const Tiling& t, Index width) {
  return t.count(t.cell) * std::min(t.count(t.rows), t.count(t.columns)) * width >= kLineBytes;
}

// The whole length of a tile's rows or columns, which go on in other tiles.
Index chain_bytes(const Tiling& t, const Places& chain, Index width) {
  Index bytes = t.count(t.cell) * width;
  for (const int place : chain) bytes *= t.move.axes[place].extent;
  return bytes;
}

// A power of two divides this if all rows of the destination start that far apart.
Index row_steps(const Tiling& t) {
  Index steps = 0;
  for (int place = 0; place < t.move.axes.size(); ++place) {
    if (!contains(t.rows, place) && !contains(t.cell, place))
      steps |= t.move.axes[place].dst_stride;
  }
  return steps;
}

class Chooser {
 public:
  Chooser(const Job& job, const Setting& setting, unsigned variant)
      : job_(job), setting_(setting), variant_(variant) {}

  Choice choose() {
    choose_stores();
    const Tiling matrix = tile_for(Method::squares);
    const Method method = choose_method(matrix);
    set_method(method);
    const bool short_cells =
        matrix.count(matrix.cell) * job_.src_width < kLaneBytes && !matrix.columns.empty();
    if (method == Method::cells && short_cells) set_runs(kRaggedRuns);
    if (method == Method::squares && choice_.streaming) stream_squares(matrix);

    if (has(Change::order)) choice_.source_order = !choice_.source_order;
    if (has(Change::destination_runs)) {
      const bool shorter = choice_.buffered && choice_.dst_run == kRaggedRuns.dst;
      choice_.dst_run = shorter ? kAlignedRuns.dst : choice_.dst_run * kLonger;
    }
    if (has(Change::source_runs)) choice_.src_run *= kLonger;
    return choice_;
  }

 private:
  [[nodiscard]] bool has(Change change) const {
    return (variant_ >> static_cast<int>(change) & 1U) != 0;
  }

  void choose_stores() {
    const std::optional<bool> asked = setting_.options.streaming;
    const Caches& cache = setting_.caches;
    const Index bytes = setting_.bytes;
    const bool in_doubt = bytes > 2 * cache.l2 && bytes < 2 * cache.last_level;
    choice_.streaming = asked.value_or(outgrows(cache, bytes) != (in_doubt && has(Change::stores)));
    const bool far_from_core = bytes > 4 * cache.l2;
    choice_.prefetching = choice_.streaming || asked || far_from_core != has(Change::prefetch);
  }

  void set_runs(Runs runs) {
    choice_.src_run = runs.src;
    choice_.dst_run = runs.dst;
  }

  void set_method(Method method) {
    choice_.method = method;
    set_runs(method != Method::squares ? kSequentialRuns
             : choice_.streaming       ? kRaggedRuns
                                       : kCachedRuns);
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

  void stream_squares(const Tiling& matrix) {
    const bool aligned = row_steps(matrix) % kLineBytes == 0;
    const bool colliding =
        setting_.caches.likes_write_bursts && row_steps(matrix) % kCollidingBytes == 0;
    // Narrower registers join lines through memory, and spill a stack of narrow cells.
    const bool fits_registers = setting_.isa->kernels->vector_bytes == kLineBytes ||
                                (aligned && matrix.count(matrix.cell) * job_.src_width >= 4);
    const bool estimate = fits_registers && !colliding &&
                          chain_bytes(matrix, matrix.rows, job_.dst_width) >= kMinCarriedRowBytes;
    if (estimate != has(Change::producer) && try_carrying(matrix)) return;
    choice_.buffered = true;
    if (!aligned) return;
    set_runs(kAlignedRuns);
    choice_.source_order = false;
  }

  bool try_carrying(const Tiling& matrix) {
    if (job_.converting || job_.pair_axis >= 0 || job_.move.has_padding()) return false;
    const bool narrow = matrix.count(matrix.cell) * job_.src_width <= 2;
    const Runs runs = narrow ? kCarriedNarrowRuns : kCarriedRuns;
    Choice carried = choice_;
    carried.src_run = runs.src;
    carried.dst_run = runs.dst;
    carried.source_order = false;
    carried.prefetching = narrow || chain_bytes(matrix, matrix.columns, job_.src_width) < runs.src;
    if (!tile_job(job_, carried).has_rows_of_lines(job_.src_width)) return false;
    choice_ = carried;
    return true;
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
  const bool short_rows = last.extent * job.dst_width < kLaneBytes;
  const bool short_columns = nearest.extent * job.src_width < kLaneBytes;
  const bool many_axes =
      axes.size() > 3 && std::max(last.extent, nearest.extent) * job.src_width < kLineBytes;
  if (many_axes) return Strategy::packed;
  return short_rows || short_columns || &nearest == &last ? Strategy::narrow : Strategy::tiles;
}

}  // namespace reaxis::cpu
