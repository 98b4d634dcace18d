#include "cpu/planner/tile_shape.hpp"

#include <algorithm>
#include <memory>
#include <numeric>

#include "core/integer.hpp"

namespace reaxis::cpu {
namespace {

// A longer cell is cut, and needs no rows or columns.
constexpr Index kMaxCellBytes = 4096;
constexpr Index kCutCellBytes = 16384;
// A smaller tile does not repay finding its place.
constexpr Index kMinTileBytes = 32768;
// Where a run cannot be cut at cache lines, the two at its ends are a small part of this.
constexpr Index kLongRunBytes = 2048;
// An axis is taken whole if that overshoots a goal by no more than these factors.
constexpr Index kRowSlack = 4;
constexpr Index kSlack = 2;
// A pattern spells out axes up to this size, or up to the larger if they are too short to repeat
// along.
constexpr Index kSmallPatternBytes = 128;
constexpr Index kMaxPatternBytes = 1024;

// At least `wanted` positions, best a multiple of `multiple`, that leave no thin last tile.
Index balanced(Index extent, Index wanted, Index multiple) {
  const Index even = ceil_div(extent, std::max<Index>(extent / wanted, 1));
  const Index count = extent / wanted >= 8 ? wanted : even;
  return std::min(extent, multiple <= kSlack * wanted ? round_up(count, multiple) : count);
}

Index filling(Index unit, Index bytes) { return unit / std::gcd(unit, bytes); }

class Grower {
 public:
  Grower(const Job& job, const Choice& choice, Index src_run, Index dst_run, Tiling& tiling)
      : job_(job), choice_(choice), src_run_(src_run), dst_run_(dst_run), t_(tiling) {
    t_.move = job.move;
    t_.tile.resize(axes().size(), 1);
    taken_.resize(axes().size(), false);
    if (job.pair_axis >= 0) take(t_.batch, job.pair_axis, 2);
  }

  void grow() {
    choice_.method == Method::shuffles ? seed_pattern() : take_cell();
    if (t_.dst_cut < 0) grow_matrix();
    close_run();
    fill_up();
    for (const Places* list : {&t_.batch, &t_.columns}) {
      for (const int axis : *list) {
        if (!contains(t_.run, axis) && axis != t_.src_cut) t_.runs.push_back(axis);
      }
    }
    const bool listed = contains(t_.batch, t_.src_cut) || contains(t_.columns, t_.src_cut);
    if (listed && !contains(t_.run, t_.src_cut)) t_.runs.push_back(t_.src_cut);
  }

 private:
  Axes& axes() { return t_.move.axes; }
  Index larger_width() const { return std::max(job_.src_width, job_.dst_width); }
  bool is_free(int axis) const { return axis >= 0 && !taken_[axis]; }
  bool is_partial(int axis) const { return axis >= 0 && !t_.is_whole(axis); }
  bool can_continue(int axis) { return t_.is_whole(axis) && axes()[axis].padding == 0; }

  void take(Places& list, int axis, Index count) {
    list.push_back(axis);
    t_.tile[axis] = count;
    taken_[axis] = true;
  }

  // The axis that continues `axis` in the destination, or -1.
  int after_in_destination(int axis) {
    const Axis& inner = axes()[axis];
    return axis > 0 && axes()[axis - 1].dst_stride == inner.dst_stride * inner.extent ? axis - 1
                                                                                      : -1;
  }

  template <class Accept>
  int nearest_in_source(Accept accept) {
    int nearest = -1;
    for (int i = axes().size() - 1; i >= 0; --i) {
      if (!accept(i)) continue;
      if (nearest < 0 || magnitude(axes()[i].src_stride) < magnitude(axes()[nearest].src_stride)) {
        nearest = i;
      }
    }
    return nearest;
  }

  void take_cell() {
    for (int i = axes().size() - 1; is_free(i); --i) {
      const Index inner = t_.count(t_.cell);
      const Axis& axis = axes()[i];
      if (axis.src_stride != inner * job_.src_width || axis.dst_stride != inner * job_.dst_width) {
        return;
      }
      const Index bytes = inner * larger_width();
      if (bytes * axis.extent > kMaxCellBytes) {
        const Index wanted = ceil_div(std::min(kCutCellBytes, job_.max_tile_bytes / kSlack), bytes);
        take(t_.cell, i, balanced(axis.extent, wanted, filling(kLineBytes, inner)));
        t_.dst_cut = i;
        return;
      }
      take(t_.cell, i, axis.extent);
      if (axis.padding > 0) return;
    }
  }

  // The rows are a few whole axes, which the pattern spells out, and one along which it repeats.
  void seed_pattern() {
    int along = axes().size() - 1;
    if (along < 0 || axes()[along].dst_stride != job_.dst_width) return;
    const Index window = t_.window = choice_.window;
    Index bytes = job_.src_width;
    while (after_in_destination(along) >= 0) {
      const Index extent = axes()[along].extent;
      if (bytes * extent > (extent < 2 * kLaneBytes ? kMaxPatternBytes : kSmallPatternBytes)) break;
      take(t_.rows, along--, extent);
      bytes *= extent;
    }
    const Axis& axis = axes()[along];
    // Long enough to fill whole windows, and for a load of each plane that the rows draw on.
    const Index src_step = std::max<Index>(magnitude(axis.src_stride), 1);
    Index period = filling(window, bytes);
    while (period * src_step < window) period *= 2;
    if (period * bytes > kMaxPatternBytes) period = ceil_div(window, src_step);
    period = std::min(period, axis.valid());
    if (period * bytes < window || period * bytes > kSlack * kMaxPatternBytes) return;
    t_.period = period;
    const Index wanted = ceil_div(dst_run_, bytes / job_.src_width * job_.dst_width);
    take(t_.rows, along, balanced(axis.extent, std::max(wanted, pattern_step()), pattern_step()));
  }

  // A vector makes two periods at once.
  Index pattern_step() const { return 2 * t_.period; }

  int next_row() {
    if (t_.period > 0) return -1;
    if (t_.rows.empty()) return axes().size() - 1 - t_.cell.size();
    return can_continue(t_.rows.back()) ? after_in_destination(t_.rows.back()) : -1;
  }

  int next_column() {
    if (t_.columns.empty()) {
      return nearest_in_source([&](int i) {
        return !contains(t_.cell, i) && i != job_.pair_axis && axes()[i].src_stride != 0 &&
               axes()[i].valid() > 1;
      });
    }
    if (!can_continue(t_.columns.back())) return -1;
    const Axis inner = axes()[t_.columns.back()];
    return nearest_in_source([&](int i) {
      return is_free(i) && axes()[i].src_stride == inner.src_stride * inner.extent;
    });
  }

  // Squares read upwards, so a source that runs backwards is walked from its other end.
  void make_source_ascend(int place) {
    Axis& axis = axes()[place];
    if (axis.src_stride != -job_.src_width * t_.count(t_.cell) || axis.padding > 0) return;
    t_.move.src_offset += (axis.extent - 1) * axis.src_stride;
    t_.move.dst_offset += (axis.extent - 1) * axis.dst_stride;
    axis = {axis.extent, -axis.src_stride, -axis.dst_stride};
  }

  Index bytes_of(const Places& chain, Index width) const {
    return t_.count(t_.cell) * t_.count(chain) * width;
  }

  void extend(Places& chain, int axis, Index width, Index goal, Index slack) {
    const Index bytes = bytes_of(chain, width);
    const Index extent = axes()[axis].extent;
    const Index multiple = filling(kLineBytes, bytes_of(chain, std::min(width, job_.src_width)));
    take(chain, axis,
         bytes * extent <= goal * slack ? extent
                                        : balanced(extent, ceil_div(goal, bytes), multiple));
  }

  // The shorter side takes the next axis that continues it, until both reach their goals.
  void grow_matrix() {
    const auto add_row = [&] { extend(t_.rows, next_row(), job_.dst_width, dst_run_, kRowSlack); };
    const auto add_column = [&] {
      extend(t_.columns, next_column(), job_.src_width, src_run_, kSlack);
    };
    if (t_.rows.empty() && is_free(next_row())) add_row();
    if (is_free(next_column())) {
      if (choice_.method == Method::squares) make_source_ascend(next_column());
      add_column();
    }
    while (true) {
      const bool rows = bytes_of(t_.rows, job_.dst_width) < dst_run_ && is_free(next_row());
      const bool columns =
          bytes_of(t_.columns, job_.src_width) < src_run_ && is_free(next_column());
      if (!rows && !columns) break;
      rows && (!columns || t_.count(t_.rows) <= t_.count(t_.columns)) ? add_row() : add_column();
    }
    // The longer a row, the fewer the lines that it shares with others.
    if (is_free(next_row())) take(t_.rows, next_row(), 1);
    if (!t_.columns.empty()) t_.src_cut = t_.columns.back();
  }

  // Rows that end early go on through the columns and further axes.
  void close_run() {
    for (const Places* list : {&t_.cell, &t_.rows}) {
      for (const int axis : *list) t_.run.push_back(axis);
    }
    if (t_.rows.empty()) return;
    const Index goal = std::max(std::min(kLongRunBytes, kRowSlack * dst_run_), dst_run_);
    while (t_.is_whole(t_.run.back())) {
      const int axis = after_in_destination(t_.run.back());
      const Index bytes = t_.count(t_.run) * job_.dst_width;
      if (axis < 0 || axis == job_.pair_axis || bytes > goal) break;
      const Index extent = axes()[axis].extent;
      Index wanted = ceil_div(goal, bytes);
      t_.run.push_back(axis);
      if (is_free(axis)) {
        take(t_.batch, axis, balanced(extent, wanted, filling(kLineBytes, bytes)));
      } else if (axis == t_.src_cut) {
        const Index columns = bytes_of(t_.columns, job_.src_width) / t_.tile[axis];
        wanted = std::max(wanted, ceil_div(kLineBytes, columns));
        t_.tile[axis] =
            std::max(t_.tile[axis], balanced(extent, wanted, filling(kLineBytes, columns)));
        if (extent >= kSlack * wanted || !t_.is_whole(axis)) return;
        t_.src_cut = -1;
      }
    }
    if (!t_.is_whole(t_.run.back()) || t_.run.back() == t_.rows.back()) t_.dst_cut = t_.run.back();
  }

  // The source's contiguous bytes in the tile.
  Index source_run() {
    Index bytes = job_.src_width;
    while (true) {
      const int axis =
          nearest_in_source([&](int i) { return t_.tile[i] > 1 && axes()[i].src_stride == bytes; });
      if (axis < 0) return bytes;
      bytes *= t_.tile[axis];
    }
  }

  // Grows a tile that is small, or whose source ends early.
  void fill_up() {
    const auto shortfall = [&] {
      return ceil_div(std::min(kMinTileBytes, job_.max_tile_bytes / kSlack),
                      t_.elements() * larger_width());
    };
    for (const int cut : {t_.src_cut, t_.dst_cut}) {
      if (!is_partial(cut) || shortfall() == 1) continue;
      const Index wanted = t_.tile[cut] * shortfall();
      const Index extent = axes()[cut].extent;
      t_.tile[cut] = extent < wanted + wanted / 2 ? extent : wanted;
    }
    if (is_partial(t_.src_cut) || contains(t_.run, t_.src_cut)) return;
    while (true) {
      const int axis = nearest_in_source([&](int i) { return is_free(i); });
      if (axis < 0) return;
      const Index run = source_run();
      const Index wanted =
          std::max(shortfall(), axes()[axis].src_stride == run ? src_run_ / run : 1);
      if (wanted == 1) return;
      const Index count = balanced(axes()[axis].extent, wanted, 1);
      if (contains(t_.batch, t_.dst_cut)) {
        t_.tile[axis] = count;
      } else {
        take(t_.batch, axis, count);
        if (t_.is_whole(axis)) continue;
      }
      t_.src_cut = axis;
      return;
    }
  }

  const Job& job_;
  const Choice& choice_;
  Index src_run_;
  Index dst_run_;
  Tiling& t_;
  PerAxis<bool, kMaxMoveRank> taken_;
};

}  // namespace

bool contains(const Places& places, int axis) {
  return std::ranges::find(places, axis) != places.end();
}

Index Tiling::count(const Places& places) const {
  Index product = 1;
  for (const int axis : places) product *= tile[axis];
  return product;
}

Index Tiling::elements() const {
  return std::accumulate(tile.begin(), tile.end(), Index{1}, std::multiplies());
}

Tiling tile_job(const Job& job, const Choice& choice) {
  // Each entry of a tile's tables stands for one of these.
  constexpr Index kMaxEntries = 2048;
  Index src_run = choice.src_run;
  Index dst_run = choice.dst_run;
  Tiling tiling;
  for (;; std::construct_at(&tiling)) {  // in place, to spare the stack
    Grower(job, choice, src_run, dst_run, tiling).grow();
    const bool fits =
        tiling.elements() * std::max(job.src_width, job.dst_width) <= job.max_tile_bytes &&
        tiling.count(tiling.runs) <= kMaxEntries;
    if (fits || src_run + dst_run == 2) return tiling;
    // A conversion takes a call for each run of the destination.
    const bool spares_calls = job.converting && src_run > kLineBytes;
    Index& longer = spares_calls || (src_run * 2 >= dst_run && src_run > 1) ? src_run : dst_run;
    longer = std::max<Index>(longer / 2, 1);
  }
}

}  // namespace reaxis::cpu
