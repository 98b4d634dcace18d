// Where one side's block divides the other's, an axis is a box and a ragged tail. Otherwise the
// boundaries of the two sides repeat with the least common multiple of the blocks:
//
//   heads of 20 |-------------------|-------------------|-------------------|-------------------|
//   blocks of 16 |---------------|---------------|---------------|---------------|---------------|
//
// Each stretch between two boundaries is a box, with one more axis that steps over the periods.
#include "layout/boxes.hpp"

#include <algorithm>
#include <numeric>

#include "core/fail.hpp"
#include "reaxis/convert.hpp"

namespace reaxis::layout {
namespace {

// Or `otherwise`, if that overflows.
Index product_or(Index a, Index b, Index otherwise) {
  Index product = 0;
  return __builtin_mul_overflow(a, b, &product) ? otherwise : product;
}

// A position on one side, within the block that the outer levels have chosen.
struct Cursor {
  const Level* level;
  const Level* last;
  Index position;
  Index offset = 0;

  Cursor(const Addressing& levels, Index start)
      : level(levels.data()), last(&levels.back()), position(start) {}

  [[nodiscard]] bool is_linear() const { return level == last; }
  [[nodiscard]] Index left_in_block() const { return level->block - position % level->block; }
  [[nodiscard]] Index address() const { return offset + position / level->block * level->stride; }
  // Only a step into padding, which is never taken, can overflow.
  [[nodiscard]] Index step(Index positions) const {
    return product_or(positions / level->block, level->stride, 0);
  }

  void enter_block() {
    offset = address();
    position %= level->block;
    ++level;
  }
};

// `count` positions with data, and then `padding` without.
struct Stretch {
  Index count;
  Index padding;

  [[nodiscard]] Index size() const { return count + padding; }
  [[nodiscard]] Stretch first(Index positions) const {
    return {std::min(count, positions), positions - std::min(count, positions)};
  }
};

class Cutter {
 public:
  Boxes boxes;

  void cut(Cursor src, Cursor dst, Stretch rest) {
    while (rest.size() > 0) {
      narrow(src, dst, rest);
      if (src.is_linear() && dst.is_linear()) return emit(src, dst, rest);
      const Stretch done = rest.first(cut_front(src, dst, rest));
      src.position += done.count;
      dst.position += done.size();
      rest = {rest.count - done.count, rest.padding - done.padding};
    }
  }

 private:
  // Leaves behind the levels in one block of which the whole stretch lies.
  static void narrow(Cursor& src, Cursor& dst, Stretch& stretch) {
    if (stretch.count == 0) src.position = 0;
    while (!src.is_linear() && stretch.count <= src.left_in_block()) src.enter_block();
    while (!dst.is_linear() && stretch.size() <= dst.left_in_block()) {
      if (stretch.size() == dst.left_in_block()) stretch.padding += dst.level->fill;
      dst.enter_block();
    }
  }

  // Cuts as many whole periods as it can, or else up to the next boundary of the larger blocks.
  // Returns how many positions that covers.
  Index cut_front(const Cursor& src, const Cursor& dst, Stretch stretch) {
    const Index src_block = src.level->block;
    const Index dst_block = dst.level->block;
    const Cursor& coarse = src_block > dst_block || dst.is_linear() ? src : dst;
    const Index period =
        product_or(src_block / std::gcd(src_block, dst_block), dst_block, stretch.size());
    const Index periods = stretch.size() / period;
    if (periods < 2 || coarse.left_in_block() != coarse.level->block) {
      cut(src, dst, stretch.first(coarse.left_in_block()));
      return coarse.left_in_block();
    }

    // Periods of zeros join those before them as padding, unless full ones and a partial one come
    // first: these have different shapes.
    const Index full = stretch.count / period;
    const bool partial_follows = full > 0 && full < periods && stretch.count % period != 0;
    const Index extent = partial_follows ? full : periods;
    outer_.emplace_back(extent, src.step(period), dst.step(period),
                        extent - std::max(full, Index{1}));
    cut(src, dst, stretch.first(period));
    outer_.pop_back();
    return extent * period;
  }

  void emit(const Cursor& src, const Cursor& dst, Stretch stretch) {
    if (std::ssize(boxes) == kMaxConversionMoves) refuse_too_many_moves();
    boxes.push_back({src.address(), dst.address(), outer_});
    boxes.back().axes.emplace_back(stretch.size(), src.level->stride, dst.level->stride,
                                   stretch.padding);
  }

  std::vector<Axis> outer_;
};

}  // namespace

void refuse_too_many_moves() {
  fail(ErrorCode::unsupported, "the blocks of the two layouts cut each other into more than ",
       kMaxConversionMoves, " boxes, which is the limit; convert through a plain layout");
}

Addressing merged(const Addressing& levels) {
  Addressing kept;
  for (const Level& inner : levels) {
    if (!kept.empty()) {
      const Level& outer = kept.back();
      if (outer.fill == 0 && outer.block % inner.block == 0 &&
          outer.stride == product_or(outer.block / inner.block, inner.stride, ~outer.stride)) {
        kept.pop_back();
      }
    }
    kept.push_back(inner);
  }
  if (kept.empty()) kept.push_back({1, 0});
  return kept;
}

Boxes cut_axis(const Addressing& src, const Addressing& dst, Index count, Index padding,
               Starts starts) {
  const Addressing from = merged(src);
  const Addressing to = merged(dst);
  Cutter cutter;
  cutter.cut(Cursor(from, starts.src), Cursor(to, starts.dst), {count, padding});
  return std::move(cutter.boxes);
}

std::vector<Move> combine(const std::vector<Boxes>& axes) {
  Index count = 1;
  for (const Boxes& boxes : axes) {
    count *= std::ssize(boxes);
    if (count > kMaxConversionMoves) refuse_too_many_moves();
  }
  std::vector<Move> moves(count);
  for (Index m = 0; m < count; ++m) {
    Move& move = moves[m];
    Index repeats = count;
    for (const Boxes& boxes : axes) {
      repeats /= std::ssize(boxes);
      const Box& box = boxes[m / repeats % std::ssize(boxes)];
      move.src_offset += box.src_offset;
      move.dst_offset += box.dst_offset;
      for (const Axis& axis : box.axes) {
        if (axis.extent != 1 || axis.padding != 0) move.axes.push_back(axis);
      }
    }
  }
  return moves;
}

}  // namespace reaxis::layout
