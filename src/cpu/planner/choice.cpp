// The estimate, and its variants. The sizes were measured on AMD's Zen 3 to Zen 5 (where
// `likes_write_bursts`), and on Intel's Sapphire Rapids.
#include "cpu/planner/choice.hpp"

#include <algorithm>

#include "core/integer.hpp"
#include "cpu/planner/costs.hpp"
#include "cpu/planner/memory_pattern.hpp"

namespace reaxis::cpu {
namespace {

// No pattern costs much less, and working one out takes microseconds.
constexpr double kCheapCost = 1.5;

// What streaming adds to narrow squares, which need a buffer for it where shuffles do not.
constexpr double kBufferCost = 1.0;
// Costlier patches are not worth a trial.
constexpr double kMostPatchCost = 1.25;

// The contiguous bytes of a tile in the source and in the destination.
struct Runs {
  Index src;
  Index dst;
};
constexpr Runs kCachedRuns{256, 512};
// On AMD's cores, for strips, which take a long tile in bands.
constexpr Runs kLongCachedRuns{4096, 4096};
// Unless rows or columns evict each other.
constexpr Runs kCrowdedRuns{128, 1024};
constexpr Runs kSequentialRuns{512, 2048};
// Cells of whole lines need no columns. In the order of the destination, threads share fewest
// lines.
constexpr Runs kDestinationOrderRuns{128, 16384};
// For write bursts. Rows that start anywhere in a line overlap the next tile, which a longer run
// makes up for.
constexpr Runs kRaggedRuns{512, 1024};
constexpr Runs kAlignedRuns{1024, 512};
// Otherwise what counts is that a tile has few source rows.
constexpr Runs kFlatRuns{2048, 256};
// Rows of more, short axes would end too often, each time with a part of a line.
constexpr int kMostFlatAxes = 3;
// Each cell of a run is a stream of the source. Runs stay long enough for whole lines, and short
// enough for a small tile.
constexpr Index kCellsPerRun = 8;
constexpr Index kShortestRun = 512;
constexpr Index kLongestRun = 8192;
// Runs of shorter cells would begin and end with too many parts of lines, if streamed directly.
constexpr Index kMinDirectCellBytes = 256;
// For joined lines: few source rows at a time, each long enough for the processor's own prefetcher.
constexpr Runs kJoinedRuns{4096, 128};
// Lines of 1- and 2-byte cells come from more source rows than that prefetcher follows.
constexpr Runs kJoinedNarrowRuns{1024, 128};
// Joined rows begin and end with ordinary stores, which hold up the streaming ones.
constexpr Index kMinJoinedRowBytes = 4096;
// Unless those lines are prefetched. With fewer rows, a buffer fits the first-level cache.
constexpr Index kMinBandedRowBytes = 384;
constexpr Index kMostBufferedRows = 96;
// Joined lines that need not be aligned have long rows, which the kernel takes in bands.
constexpr Runs kBandedRuns{1024, 2048};
constexpr Runs kAlignedBandedRuns{4096, 512};
// For rows that can use a sixteenth of the cache, or less.
constexpr Index kMostCrowdedShare = 16;
constexpr Runs kCollidingBandedRuns{512, 1024};
constexpr Runs kCollidingByteRuns{512, 256};
// Cells are prefetched along their rows, so those are long.
constexpr Runs kLookingAheadRuns{4096, 2048};
// How far producers look ahead in memory: its latency, and no more than the first level can hold.
constexpr std::int16_t kSquaresLookahead = 6000;
constexpr std::int16_t kCellsLookahead = 8192;
// Stores that collide are better streamed, from this part of the usual size on.
constexpr Index kCollidingShare = 3;
// Where cells collide on both sides, a tile has no more rows than a cache has ways.
constexpr Runs kCollidingRuns{128, 512};
// Other cores need no prefetching for as much as their second levels hold, up to this many. AMD's
// need none from the last level either.
constexpr int kNearCacheSizes = 4;
// This far past the size that outgrows the cache, ordinary stores are not worth a trial. AMD's
// range lies on both sides of that size.
constexpr Index kDoubtFactor = 8;
// What a change to longer runs multiplies them by.
constexpr Index kLonger = 4;

constexpr unsigned bit_of(Change change) { return 1U << static_cast<int>(change); }
// For strips in the cache of AMD's cores, each of the others saves under 0.5% on average.
constexpr unsigned kCachedChanges =
    bit_of(Change::stores) | bit_of(Change::writer) | bit_of(Change::longer_destination);

bool suits_squares(const Tiling& t, Index width) {
  const Index cell = t.count(t.cell) * width;
  const bool padded = !t.cell.empty() && t.move.axes[t.cell.back()].padding > 0;
  return !padded && has_squares(cell) && !t.columns.empty() &&
         t.move.axes[t.columns[0]].src_stride == cell;
}

bool fills_lines(const Tiling& t, Index width) {
  return t.count(t.cell) * std::min(t.count(t.rows), t.count(t.columns)) * width >= kLineBytes;
}

class Chooser {
 public:
  Chooser(const Job& job, const Setting& setting, unsigned variant)
      : job_(job), setting_(setting), variant_(variant) {}

  Choice choose() {
    choose_stores(1);
    const Tiling matrix = tile_for(Method::squares);
    const Index cell = matrix.count(matrix.cell) * job_.src_width;
    if (bursts() && stores_collide(matrix, cell)) choose_stores(kCollidingShare);
    const Method method = choose_method(matrix);
    set_method(method);
    if (method == Method::cells && cell < kLaneBytes && !matrix.columns.empty()) {
      set_runs(kRaggedRuns);
    }
    if (!choice_.streaming) {
      if (bursts() && method == Method::squares) keep_squares_in_cache(matrix, cell);
      if (bursts() && method == Method::cells && cell >= kDestinationOrderRuns.src) {
        set_runs(kDestinationOrderRuns);
      }
    } else if (method != Method::squares) {
      stream_in_order(matrix, cell);
    } else {
      bursts() ? stream_squares_in_bursts(matrix, cell) : stream_flat_squares(matrix, cell);
    }
    apply_changes();
    return choice_;
  }

  bool prefers_patches(double cost) {
    choose_stores(1);
    const bool tunable = setting_.options.strategy.value_or(Strategy::narrow) == Strategy::narrow;
    if (!tunable || choice_.prefetching || cost > kMostPatchCost) return false;
    return (cost < patch_margin(setting_.caches)) != has(Change::writer);
  }

 private:
  [[nodiscard]] bool has(Change change) const { return (variant_ & bit_of(change)) != 0; }

  void apply_changes() {
    if (has(Change::order)) choice_.source_order = !choice_.source_order;
    if (has(Change::longer_destination)) {
      choice_.dst_run *= kLonger;
      const bool looks_ahead = choice_.hints.lookahead != 0;
      choice_.prefetching |= choice_.streaming && !looks_ahead && needs_prefetching(choice_);
    }
    if (has(Change::prefetch)) {
      choice_.prefetching = !choice_.prefetching;
      choice_.hints.lookahead = choice_.hints.along_rows = 0;
    }
    if (has(Change::longer_source)) choice_.src_run *= kLonger;
    if (has(Change::shorter_runs)) set_runs({choice_.src_run / 2, choice_.dst_run / 2});
  }

  // The operands can use `1 / share` of the cache.
  void choose_stores(Index share) {
    const std::optional<bool> asked = setting_.options.streaming;
    const Caches& cache = setting_.caches;
    const Index bytes = share * setting_.bytes;
    const bool in_doubt =
        bursts() && has_line_registers()
            ? outgrows(cache, 2 * bytes) && !outgrows(cache, 2 * bytes / kDoubtFactor)
            : bytes >= 2 * cache.l2 && !outgrows(cache, bytes / kDoubtFactor);
    choice_.streaming = asked.value_or(outgrows(cache, bytes) != (in_doubt && has(Change::stores)));
    const int near_caches = std::clamp(setting_.options.threads, 1, kNearCacheSizes);
    const bool is_far = bursts() ? outgrows(cache, bytes) : bytes > near_caches * cache.l2;
    choice_.prefetching = choice_.streaming || asked || is_far;
    choice_.bursts = bursts();
  }

  void set_runs(Runs runs) {
    choice_.src_run = runs.src;
    choice_.dst_run = runs.dst;
  }

  void set_method(Method method) {
    choice_.method = method;
    set_runs(method != Method::squares          ? kSequentialRuns
             : choice_.streaming                ? kRaggedRuns
             : bursts() && has_line_registers() ? kLongCachedRuns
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

    const double cost =
        matrix_cost(matrix, width, plain, *setting_.isa->kernels) +
        (choice_.streaming && !job_.converting && plain == Method::squares ? kBufferCost : 0);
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
    const double lines = has_line_registers() ? cost_with(kLineBytes) : kImpossible;
    if (lines <= kCheapCost) return lines;
    const double lanes = cost_with(kLaneBytes);
    if (lines < lanes) choice_.window = kLineBytes;
    return std::min(lines, lanes);
  }

  [[nodiscard]] bool has_line_registers() const {
    return setting_.isa->kernels->vector_bytes == kLineBytes;
  }
  [[nodiscard]] bool bursts() const { return setting_.caches.likes_write_bursts; }

  [[nodiscard]] bool needs_prefetching(const Choice& choice) const {
    return !reads_few_streams(tile_job(job_, choice), job_.src_width);
  }

  void look_ahead(Runs runs, std::int16_t bytes) {
    if (job_.move.has_padding()) return;
    set_runs(runs);
    choice_.hints.lookahead = bytes;
    choice_.prefetching = false;
  }

  // For ordinary stores on AMD's cores.
  void keep_squares_in_cache(const Tiling& matrix, Index cell) {
    if (stores_collide(matrix, cell)) {
      set_runs(kCachedRuns);
      choice_.buffered = true;
    } else if (has_line_registers()) {
      variant_ &= kCachedChanges;
      const bool wide = is_wide(setting_.bytes / 2, matrix.count(matrix.rows),
                                matrix.count(matrix.columns) * cell);
      choice_.hints = hints_in_cache(wide, pitches_of(matrix), cell);
      choice_.prefetching &= choice_.hints.along_rows == 0;
      if (choice_.hints.band == 0) {
        const bool short_rows = matrix.move.axes[matrix.columns[0]].extent * cell <= kShortestRun;
        set_runs({short_rows ? kShortestRun : kCrowdedRuns.src, kCrowdedRuns.dst});
      } else if (has(Change::longer_destination)) {
        // Long runs on both sides would outgrow a tile.
        choice_.src_run = kDestinationOrderRuns.src;
      }
    }
  }

  // For cells and shuffles, which make the output in its own order.
  void stream_in_order(const Tiling& matrix, Index cell) {
    if (!bursts()) {
      const bool cells = choice_.method == Method::cells;
      choice_.dst_run =
          cells ? std::clamp(kCellsPerRun * cell, kShortestRun, kLongestRun) : kLongestRun;
      choice_.prefetching = needs_prefetching(choice_);
      choice_.buffered =
          cells && cell < (choice_.prefetching ? kAnyAlignmentBytes : kMinDirectCellBytes);
    } else if (choice_.method == Method::cells && cell < kLineBytes && both_sides_collide(matrix)) {
      set_runs(kCollidingRuns);
    } else if (choice_.method == Method::cells && !matrix.columns.empty() && cell >= kLaneBytes) {
      look_ahead(kLookingAheadRuns, kCellsLookahead);
    }
    if (has(Change::writer)) choice_.buffered = !choice_.buffered;
  }

  [[nodiscard]] bool can_join_lines(const Tiling& matrix, Index cell) const {
    return !job_.converting && job_.pair_axis < 0 && !job_.move.has_padding() &&
           divides_lane(cell) && chain_bytes(matrix, matrix.columns, job_.src_width) >= kLineBytes;
  }

  // Narrower registers join lines through memory, and spill a stack of narrow cells.
  [[nodiscard]] bool joins_in_registers(bool aligned, Index cell) const {
    return has_line_registers() || (aligned && cell >= 4);
  }

  // For AMD's cores.
  void stream_squares_in_bursts(const Tiling& matrix, Index cell) {
    const bool aligned = has_aligned_runs(matrix);
    const Index pitch = pitches_of(matrix).src;
    const Index rows = chain_bytes(matrix, matrix.rows, job_.dst_width);
    // Such rows would evict what a producer prefetches for them.
    const bool crowded = crowds(pitch, kMostCrowdedShare);
    const bool suits = joins_in_registers(aligned, cell) && rows >= kMinBandedRowBytes &&
                       rows > kMostBufferedRows * cell &&
                       (!crowded || (cell >= 4 && both_sides_collide(matrix) &&
                                     outgrows(setting_.caches, setting_.bytes)));
    if (can_join_lines(matrix, cell) && suits != has(Change::writer)) {
      choice_.hints.band = crowds(pitch) ? kBandRows / 2 : kBandRows;
      if (crowded) return set_runs(kCollidingBandedRuns);
      choice_.source_order = false;
      // With no ends to join, rows may be few, and long enough for whole pages of the memory.
      const bool flat = aligned && cell >= 4;
      if (flat) choice_.hints.band = kMostStreams;
      return look_ahead(flat ? kAlignedBandedRuns : kBandedRuns, kSquaresLookahead);
    }
    choice_.buffered = true;
    choice_.source_order = !aligned;
    set_runs(crowded && cell == 1 ? kCollidingByteRuns : aligned ? kAlignedRuns : kRaggedRuns);
  }

  // For other cores, which read few rows at a time.
  void stream_flat_squares(const Tiling& matrix, Index cell) {
    if (can_join_lines(matrix, cell)) {
      const bool aligned = has_aligned_runs(matrix);
      Choice joined = choice_;
      const Runs runs = !aligned ? kBandedRuns : cell <= 2 ? kJoinedNarrowRuns : kJoinedRuns;
      joined.src_run = runs.src;
      joined.dst_run = runs.dst;
      joined.hints.band = aligned ? std::int16_t{0} : std::int16_t{kMostStreams};
      const Tiling tiling = tile_job(job_, joined);
      joined.prefetching = aligned && !reads_few_streams(tiling, job_.src_width);
      const bool suits = aligned && joins_in_registers(aligned, cell) && !joined.prefetching &&
                         tiling.count(tiling.rows) * cell % kLineBytes == 0 &&
                         chain_bytes(matrix, matrix.rows, job_.dst_width) >= kMinJoinedRowBytes;
      if (suits != has(Change::writer)) {
        choice_ = joined;
        return;
      }
    }
    choice_.buffered = true;
    if (matrix.rows.size() > kMostFlatAxes) return;
    set_runs(kFlatRuns);
    choice_.prefetching = needs_prefetching(choice_);
    if (!choice_.prefetching) choice_.src_run = kJoinedRuns.src;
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

bool prefers_patches(const Job& job, const Setting& setting, unsigned variant, double cost) {
  return Chooser(job, setting, variant).prefers_patches(cost);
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
