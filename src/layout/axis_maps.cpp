#include "layout/axis_maps.hpp"

#include <algorithm>
#include <numeric>

#include "core/integer.hpp"
#include "reaxis/convert.hpp"

namespace reaxis::layout {
namespace {

// One side of a pair of axes. Rows without a skew repeat with their outermost block.
struct Sheet {
  const AxisMap& rows;
  const AxisMap& columns;
  Index period;
  Index period_stride;

  Sheet(const AxisMap& outer, const AxisMap& inner) : rows(outer), columns(inner) {
    const Level block = merged(rows.levels).front();
    period = rows.skew ? rows.skew->rows_per_band * rows.skew->bands_per_period : block.block;
    period_stride = rows.skew ? rows.skew->period_stride : block.stride;
  }

  [[nodiscard]] Index offset_at(Index row) const { return row / period * period_stride; }
  [[nodiscard]] Index band_at(Index row) const {
    return rows.skew ? row % period / rows.skew->rows_per_band : 0;
  }
  [[nodiscard]] Index end_of_band(Index row, Index row_count) const {
    return rows.skew ? round_up(row + 1, rows.skew->rows_per_band) : row_count;
  }
  [[nodiscard]] bool owns_width() const { return !rows.skew || rows.skew->owns_width; }
};

// Cuts the rows into stretches within which neither side changes its band. A stretch comes back in
// every common period of the two sides, which is one more axis of its boxes.
class PairCutter {
 public:
  PairCutter(const Sheet& src, const Sheet& dst, Index rows, Index columns)
      : src_(src), dst_(dst), rows_(rows), columns_(columns) {}

  Boxes cut() && {
    const Index multiple = src_.period / std::gcd(src_.period, dst_.period);
    const Index period = multiple > rows_ / dst_.period ? rows_ : multiple * dst_.period;
    for (Index row = 0; row < period;) {
      const Index end =
          std::min({src_.end_of_band(row, rows_), dst_.end_of_band(row, rows_), period});
      const Index repeats = ceil_div(rows_ - row, period);
      const Axis step = repeats == 1
                            ? Axis(1, 0, 0)
                            : Axis(repeats, src_.offset_at(period), dst_.offset_at(period));
      const Starts starts{row % src_.period, row % dst_.period};
      add({src_.offset_at(row), dst_.offset_at(row), {step}},
          cut_axis(src_.rows.levels, dst_.rows.levels, end - row, 0, starts), columns_of(row));
      row = end;
    }
    add_last_zeros();
    return std::move(boxes_);
  }

 private:
  [[nodiscard]] Boxes columns_of(Index row) const {
    const Starts starts{src_.band_at(row) * columns_, dst_.band_at(row) * columns_};
    const Index after = dst_.owns_width() ? dst_.columns.padded_extent - starts.dst - columns_ : 0;
    Boxes all = cut_axis(src_.columns.levels, dst_.columns.levels, columns_, after, starts);
    if (!dst_.owns_width()) return all;
    const Boxes before = zeros(dst_.columns, 0, starts.dst);
    all.insert(all.end(), before.begin(), before.end());
    return all;
  }

  void add_last_zeros() {
    if (!dst_.owns_width()) {
      return add({}, {Box{}}, zeros(dst_.columns, rows_ * columns_, dst_.columns.padded_extent));
    }
    const Index last_period = dst_.rows.skew ? (rows_ - 1) / dst_.period * dst_.period : 0;
    add({0, dst_.offset_at(last_period), {}},
        zeros(dst_.rows, rows_ - last_period, dst_.rows.padded_extent),
        zeros(dst_.columns, 0, dst_.columns.padded_extent));
  }

  static Boxes zeros(const AxisMap& map, Index begin, Index end) {
    return cut_axis({}, map.levels, 0, end - begin, {0, begin});
  }

  void add(const Box& base, const Boxes& rows, const Boxes& columns) {
    for (const Move& move : combine({{base}, rows, columns})) {
      if (std::ssize(boxes_) == kMaxConversionMoves) refuse_too_many_moves();
      boxes_.push_back({move.src_offset, move.dst_offset, {move.axes.begin(), move.axes.end()}});
    }
  }

  Sheet src_;
  Sheet dst_;
  Index rows_;
  Index columns_;
  Boxes boxes_;
};

}  // namespace

std::vector<Move> lower_maps(const std::vector<AxisMap>& src, const std::vector<AxisMap>& dst,
                             const Dims& logical) {
  std::vector<Boxes> axes;
  axes.reserve(logical.size());
  for (int axis = 0; axis < logical.size(); ++axis) {
    if (src[axis].skew || dst[axis].skew) {
      const int next = axis + 1;
      axes.push_back(
          PairCutter({src[axis], src[next]}, {dst[axis], dst[next]}, logical[axis], logical[next])
              .cut());
      ++axis;
    } else {
      axes.push_back(cut_axis(src[axis].levels, dst[axis].levels, logical[axis],
                              dst[axis].padded_extent - logical[axis]));
    }
  }
  return combine(axes);
}

}  // namespace reaxis::layout
