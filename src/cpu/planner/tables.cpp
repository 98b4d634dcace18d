#include "cpu/planner/tables.hpp"

#include <algorithm>
#include <numeric>

#include "core/integer.hpp"

namespace reaxis::cpu {
namespace {

// Two blocks of this size, and the source of one, stay in the first-level cache.
constexpr Index kBlockBytes = 8192;
// Moving a shorter row's bounds costs more than its misalignment does.
constexpr Index kMinShiftedBytes = 512;

class TableBuilder {
 public:
  TableBuilder(const Job& job, const Tiling& tiling, Tables& tables)
      : job_(job), t_(tiling), axes_(tiling.move.axes), out_(tables) {}

  void describe_cuts(Method method) {
    const Index cell = t_.count(t_.cell);
    const bool matrix = method != Method::shuffles && !t_.rows.empty();
    const bool free_rows = matrix && t_.dst_cut == t_.rows.back();
    const bool free_columns =
        contains(t_.columns, t_.src_cut) &&
        std::ranges::none_of(t_.columns, [&](int axis) { return contains(t_.run, axis); });
    describe_cut(kDst, t_.dst_cut, free_rows ? t_.count(t_.rows) / t_.tile[t_.dst_cut] : 1);
    describe_cut(kSrc, t_.src_cut, free_columns ? t_.count(t_.columns) / t_.tile[t_.src_cut] : 1);
    if (free_rows) allow_shift(kDst, t_.rows, &Axis::dst_stride, cell * job_.dst_width);
    if (matrix && !t_.columns.empty() && (free_columns || t_.columns[0] == t_.src_cut) &&
        t_.src_cut == t_.columns.back()) {
      allow_shift(kSrc, t_.columns, &Axis::src_stride, cell * job_.src_width);
    }
  }

  void lay_out_buffer() {
    const Cut& cut = out_.cuts[kSrc];
    const bool in_columns = contains(t_.columns, cut.axis);
    const Index unit_bytes =
        t_.elements() / cut.per_tile * std::max(job_.src_width, job_.dst_width);
    // A strip takes whole lines of each source row.
    const Index column_bytes =
        t_.count(t_.cell) * t_.count(t_.columns) / cut.per_tile * job_.src_width;
    const Index line = in_columns ? ceil_div(kLineBytes, column_bytes) : 1;
    Index most = 1;
    if (in_columns || contains(t_.batch, cut.axis)) {
      out_.strip = std::max(round_down(kBlockBytes / unit_bytes, line), line);
      // A thin last strip joins the one before.
      most = std::min(out_.strip + out_.strip / 2, cut.in_tables);
    } else if (cut.axis >= 0) {
      out_.block_step = {axes_[cut.axis].src_stride, axes_[cut.axis].dst_stride};
    }
    const Ranges largest{Range{0, most}, Range{0, out_.cuts[kDst].in_tables}};

    out_.run = span_of(t_.run, false);
    out_.runs = span_of(t_.runs, false);
    out_.pitch = out_.run.in(largest).size() * job_.src_width;
    // An odd number of lines spreads the runs over all sets of the cache.
    if (out_.pitch > kLineBytes || job_.pair_axis >= 0) {
      out_.pitch = (ceil_div(out_.pitch, kLineBytes) | 1) * kLineBytes;
    }
    out_.buffer_bytes = round_up(out_.pitch * out_.runs.in(largest).size(), kLineBytes);

    in_buffer_ = axes_;
    for (Axis& axis : in_buffer_) axis.dst_stride = 0;
    for (auto [list, stride] :
         {std::pair(&t_.run, job_.src_width), std::pair(&t_.runs, out_.pitch)}) {
      for (const int axis : *list) {
        in_buffer_[axis].dst_stride = stride;
        stride *= t_.tile[axis];
      }
    }
    if (cut.axis >= 0) out_.buffer_unit = in_buffer_[cut.axis].dst_stride / cut.per_position;
  }

  void describe_producer(Method method) {
    const bool shuffles = method == Method::shuffles;
    const Places rows = shuffles ? Places{t_.rows.back()} : t_.rows;
    out_.cell = span_of(t_.cell, true);
    out_.rows = span_of(rows, true);
    out_.columns = span_of(t_.columns, true);
    out_.items = span_of(t_.batch, true);
    if (!shuffles) out_.src_rows = offsets(rows, axes_, &Axis::src_stride, true);
    if (!t_.columns.empty()) out_.column_step = axes_[t_.columns[0]].src_stride;
    for (const Places* list : {&t_.cell, &rows, &t_.columns, &t_.batch}) {
      for (const int axis : *list) out_.padded |= cut_at(axis) < 0 && axes_[axis].padding > 0;
    }

    const std::vector<Index> sources = offsets(t_.batch, axes_, &Axis::src_stride, true);
    for (auto [target, axes] : {std::pair<Target*, const Axes*>(&out_.direct, &axes_),
                                std::pair<Target*, const Axes*>(&out_.buffered, &in_buffer_)}) {
      target->columns = offsets(t_.columns, *axes, &Axis::dst_stride, true);
      target->row_step = rows.empty() ? 0 : (*axes)[rows[0]].dst_stride;
      if (is_long(t_.columns)) target->even_step = (*axes)[t_.columns[0]].dst_stride;
      target->items.reserve(sources.size());
      for (const Index place : offsets(t_.batch, *axes, &Axis::dst_stride, true)) {
        target->items.push_back({sources[target->items.size()], place});
      }
    }
    if (!shuffles) return;
    out_.terms = find_terms(t_, job_.src_width, t_.window);
    out_.pattern = {nullptr,
                    out_.terms.per_window,
                    t_.window,
                    t_.period * out_.buffered.row_step,
                    t_.period,
                    axes_[rows[0]].src_stride,
                    out_.terms.shares_loads};
  }

  void describe_writer() {
    out_.dst_runs = offsets(t_.runs, axes_, &Axis::dst_stride, false);
    out_.piece = t_.count(t_.cell);
    if (t_.rows.empty() || axes_[t_.rows[0]].dst_stride == out_.piece * job_.dst_width) return;
    out_.piece_step = axes_[t_.rows[0]].dst_stride;
    for (Index at = 0; at < out_.pitch / job_.src_width; at += out_.piece) {
      out_.buffer_pieces.push_back(at * job_.dst_width);
    }
  }

  // Only a hint, so it may cover a little more or less than a tile reads.
  void describe_fetches() {
    Places nearest_first;
    for (int axis = axes_.size() - 1; axis >= 0; --axis) {
      if (t_.tile[axis] > 1 || cut_at(axis) >= 0) nearest_first.push_back(axis);
    }
    std::ranges::sort(nearest_first, {},
                      [&](int axis) { return magnitude(axes_[axis].src_stride); });
    Places apart;
    out_.fetch = {0, job_.src_width};
    for (const int axis : nearest_first) {
      const Index stride = axes_[axis].src_stride;
      const int cut = cut_at(axis);
      if (magnitude(stride) >= out_.fetch.size() + kLineBytes) {
        apart.push_back(axis);
        continue;
      }
      const Index count = cut < 0 ? axes_[axis].valid() : t_.tile[axis];
      (stride < 0 ? out_.fetch.begin : out_.fetch.end) += (count - 1) * stride;
      if (cut >= 0 && stride > 0) out_.fetch_unit[cut] = stride / out_.cuts[cut].per_position;
    }
    // In the order of the rows, with the destination's cut last, a tile takes a range of the runs.
    const auto rank = [&](int axis) {
      return axis == t_.dst_cut ? 2 : contains(t_.rows, axis) ? 1 : 0;
    };
    std::ranges::sort(apart, {}, [&](int axis) { return std::pair(rank(axis), -axis); });
    const Cut& cut = out_.cuts[kDst];
    const bool ranged = contains(apart, cut.axis) && t_.count(apart) % cut.per_tile == 0;
    out_.fetches = ranged ? Span{t_.count(apart) / cut.per_tile, kDst} : Span{t_.count(apart), -1};
    out_.fetch_runs = {0};
    for (const int axis : apart) {
      repeat(out_.fetch_runs, ranged && axis == cut.axis ? positions(axis, false) : t_.tile[axis],
             axes_[axis].src_stride);
    }
  }

 private:
  [[nodiscard]] bool is_long(const Places& chain) const {
    return !chain.empty() &&
           axes_[chain[0]].valid() * t_.count(t_.cell) * job_.src_width >= kLineBytes;
  }

  [[nodiscard]] int cut_at(int axis) const {
    return axis == t_.src_cut ? kSrc : axis == t_.dst_cut ? kDst : -1;
  }

  void describe_cut(Side side, int axis, Index per_position) {
    if (axis < 0) return;
    const Index per_tile = t_.tile[axis] * per_position;
    out_.cuts[side] = {.axis = axis,
                       .per_position = per_position,
                       .units = axes_[axis].extent * per_position,
                       .valid = axes_[axis].valid() * per_position,
                       .per_tile = per_tile,
                       .in_tables = per_tile};
  }

  void allow_shift(Side side, const Places& chain, Index Axis::*stride, Index unit_bytes) {
    Cut& cut = out_.cuts[side];
    if (axes_[chain[0]].*stride != unit_bytes || cut.units * unit_bytes < kMinShiftedBytes ||
        cut.per_tile * unit_bytes < kLineBytes) {
      return;
    }
    Index steps = cut.per_tile < cut.units ? cut.per_tile * unit_bytes : 0;
    for (int axis = 0; axis < axes_.size(); ++axis) {
      if (!contains(chain, axis) && !contains(t_.cell, axis)) steps |= axes_[axis].*stride;
    }
    cut.rows_alike = steps % kLineBytes == 0;
    cut.unit_bytes = unit_bytes;
    cut.in_tables = std::min(cut.units, cut.per_tile + ceil_div(kLineBytes, unit_bytes));
  }

  [[nodiscard]] Index positions(int axis, bool only_valid) const {
    const int cut = cut_at(axis);
    if (cut >= 0) return ceil_div(out_.cuts[cut].in_tables, out_.cuts[cut].per_position);
    return only_valid ? axes_[axis].valid() : axes_[axis].extent;
  }

  [[nodiscard]] Span span_of(const Places& places, bool only_valid) const {
    Span span;
    for (const int axis : places) {
      span.cut = cut_at(axis);
      span.size = span.cut < 0 ? span.size * positions(axis, only_valid)
                               : span.size / out_.cuts[span.cut].per_position;
    }
    return span;
  }

  static void repeat(std::vector<Index>& table, Index count, Index stride) {
    const Index inner = std::ssize(table);
    table.resize(inner * count);
    for (Index i = inner; i < inner * count; ++i) table[i] = table[i - inner] + stride;
  }

  [[nodiscard]] std::vector<Index> offsets(const Places& places, const Axes& axes,
                                           Index Axis::*stride, bool only_valid) const {
    std::vector<Index> table{0};
    for (const int axis : places) repeat(table, positions(axis, only_valid), axes[axis].*stride);
    return table;
  }

  const Job& job_;
  const Tiling& t_;
  const Axes& axes_;
  Axes in_buffer_;
  Tables& out_;
};

}  // namespace

Tables::Tables(const Job& job, const Choice& choice, const Tiling& tiling) {
  TableBuilder builder(job, tiling, *this);
  builder.describe_cuts(choice.method);
  builder.lay_out_buffer();
  builder.describe_producer(choice.method);
  builder.describe_writer();
  if (choice.prefetching) builder.describe_fetches();
}

}  // namespace reaxis::cpu
