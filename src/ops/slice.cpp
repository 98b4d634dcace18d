// Some positions of an axis, and zeros round an axis. Each undoes the other.
#include "core/fail.hpp"
#include "core/integer.hpp"
#include "ops/kind.hpp"
#include "ops/tracing.hpp"

namespace reaxis {
namespace ops {
namespace {

class Slice final : public Kind {
 public:
  Slice(Index axis, Index start, Index count, Index step)
      : axis_(axis), start_(start), count_(count), step_(count == 0 || count == 1 ? 1 : step) {
    if (count < 0 || step == 0) refuse("a slice cannot take ", count, " positions by ", step);
  }

  [[nodiscard]] Dims result_shape(Tensors sources, DType /*dtype*/) const override {
    Dims shape = sources[0].shape;
    Index& extent = shape[checked_axis(axis_, shape.size())];
    const auto exists = [&](Index position) { return position >= 0 && position < extent; };
    if (count_ == 0 ? start_ < 0 || start_ > extent : !exists(start_) || !exists(last())) {
      refuse("axis ", axis_, " of shape ", sources[0].shape, " has no ", count_, " positions from ",
             start_, step_ == 1 ? "" : concat(" by ", step_));
    }
    extent = count_;
    return shape;
  }

  void lower(Tensors sources, Tensors results, AddPart add) const override {
    if (!check_sides(sources[0], results[0], result_shape(sources, {}))) return;
    Move move = move_between(sources[0], results[0]);
    Axis& axis = move.axes[checked_axis(axis_, sources[0].rank())];
    move.src_offset = start_ * axis.src_stride;
    axis = {count_, step_ * axis.src_stride, axis.dst_stride};
    add({0, 0, {&move, 1}});
  }

  [[nodiscard]] Operation inverse(Tensors sources, DType /*dtype*/) const override {
    const Index extent = sources[0].shape[checked_axis(axis_, sources[0].rank())];
    const Index lowest = step_ > 0 ? start_ : last();
    const Index highest = step_ > 0 ? last() : start_;
    const Operation spread =
        Operation::pad(axis_, lowest, extent - 1 - highest, magnitude(step_) - 1);
    return step_ > 0 ? spread : Operation::slice(axis_, count_ - 1, count_, -1).then(spread);
  }

  [[nodiscard]] bool trace(Trace& trace) const override {
    if (step_ != 1) return false;
    Extents& shape = trace.shapes[0];
    const int axis = checked_axis(axis_, static_cast<int>(shape.size()));
    Extents starts(shape.size());
    starts[axis] = start_;
    shape[axis] = count_;
    trace.steps.push_back({Step::Verb::slice, {starts, shape}});
    trace.steps.push_back({Step::Verb::dense});
    return true;
  }

 private:
  [[nodiscard]] Index last() const { return (Extent(count_ - 1) * step_ + start_).value; }

  Index axis_;
  Index start_;
  Index count_;
  Index step_;
};

class Pad final : public Kind {
 public:
  Pad(Index axis, Index before, Index after, Index between)
      : axis_(axis), before_(before), after_(after), between_(between) {
    if (const Index least = std::min({before, after, between}); least < 0) {
      refuse("an axis cannot be padded by ", least, " zeros");
    }
  }

  [[nodiscard]] Dims result_shape(Tensors sources, DType /*dtype*/) const override {
    Dims shape = sources[0].shape;
    Index& extent = shape[checked_axis(axis_, shape.size())];
    extent = (Extent(std::max(extent - 1, Index{0})) * between_ + extent + before_ + after_).value;
    static_cast<void>(element_count(shape));
    return shape;
  }

  void lower(Tensors sources, Tensors results, AddPart add) const override {
    if (!check_sides(sources[0], results[0], result_shape(sources, {}))) return;
    const Move whole = move_between(sources[0], results[0]);
    const int axis = checked_axis(axis_, sources[0].rank());
    const auto [count, src_stride, dst_stride, none] = whole.axes[axis];
    std::vector<Move> moves;
    // Each of `positions` from the source is followed by zeros.
    const auto place = [&, from_stride = src_stride, to_stride = dst_stride](
                           Index from, Index to, Index positions, Index zeros) -> Move& {
      Move& move = moves.emplace_back(whole);
      move.src_offset = from * from_stride;
      move.dst_offset = to * to_stride;
      move.axes[axis] = {positions + zeros, from_stride, to_stride, zeros};
      return move;
    };
    place(0, 0, 0, before_);
    if (between_ == 0 || count <= 1) {
      place(0, before_, count, after_);
    } else {
      const Index step = between_ + 1;
      place(0, before_, 1, between_).axes.push_back({count - 1, src_stride, step * dst_stride});
      place(count - 1, before_ + (count - 1) * step, 1, after_);
    }
    add({0, 0, moves});
  }

  [[nodiscard]] Operation inverse(Tensors sources, DType /*dtype*/) const override {
    const Index count = sources[0].shape[checked_axis(axis_, sources[0].rank())];
    return Operation::slice(axis_, before_, count, count > 1 ? between_ + 1 : 1);
  }

  [[nodiscard]] bool trace(Trace& trace) const override {
    if (between_ != 0) return false;
    Extents& shape = trace.shapes[0];
    const int axis = checked_axis(axis_, static_cast<int>(shape.size()));
    Extents before(shape.size());
    Extents after(shape.size());
    before[axis] = before_;
    after[axis] = after_;
    shape[axis] = shape[axis] + before_ + after_;
    trace.steps.push_back({Step::Verb::pad, {before, after}});
    trace.steps.push_back({Step::Verb::dense});
    return true;
  }

 private:
  Index axis_;
  Index before_;
  Index after_;
  Index between_;
};

}  // namespace
}  // namespace ops

Operation Operation::slice(Index axis, Index start, Index count, Index step) {
  return ops::make_operation<ops::Slice>(axis, start, count, step);
}

Operation Operation::pad(Index axis, Index before, Index after, Index between) {
  return ops::make_operation<ops::Pad>(axis, before, after, between);
}

}  // namespace reaxis
