// Borders round every axis, of constants or of the tensor's own positions.
#include "core/fail.hpp"
#include "core/integer.hpp"
#include "core/order.hpp"
#include "ops/fill.hpp"
#include "ops/gather.hpp"
#include "ops/tracing.hpp"
#include "reaxis/permute.hpp"

namespace reaxis {
namespace ops {
namespace {

// The stretches of one axis. Positions count from the source's first, so a border's may be
// negative.
class BorderedAxis {
 public:
  BorderedAxis(PadMode mode, Index extent, Index before, Stretches& stretches)
      : extent_(extent),
        before_(before),
        length_(mode == PadMode::reflect ? extent - 1 : extent),
        mode_(mode != PadMode::constant && extent == 1 ? PadMode::edge : mode),
        stretches_(stretches) {}

  void add(Range all) {
    add_border({all.begin, std::min<Index>(all.end, 0)});
    const Range own{std::max<Index>(all.begin, 0), std::min(all.end, extent_)};
    if (!own.empty()) stretches_.push_back({own.begin + before_, own.size(), own.begin, 1});
    add_border({std::max(all.begin, extent_), all.end});
    // Equal borders are one move, with both ends of a row close together.
    if (stretches_.size() != 3) return;
    Stretch& first = stretches_[0];
    const Stretch& last = stretches_[2];
    if (first.count == last.count && first.step == last.step && first.repeats * last.repeats == 1) {
      first.repeats = 2;
      first.period = last.to - first.to;
      first.src_period = last.from - first.from;
      stretches_.pop_back();
    }
  }

 private:
  void add_border(Range border) {
    if (border.empty() || mode_ == PadMode::constant) return;
    if (mode_ == PadMode::edge) {
      const Index edge = border.begin < 0 ? 0 : extent_ - 1;
      return stretches_.push_back({border.begin + before_, border.size(), edge, 0});
    }
    // The source is laid end to end, or back to back, in blocks of `length_`.
    const Index first = std::min(-floor_div(-border.begin, length_) * length_, border.end);
    const Index blocks = (border.end - first) / length_;
    add_in_block({border.begin, first}, 1, 0);
    const Index ways = mode_ == PadMode::wrap ? 1 : 2;
    for (Index way = 0; way < std::min(ways, blocks); ++way) {
      const Index begin = first + way * length_;
      add_in_block({begin, begin + length_}, ceil_div(blocks - way, ways), ways * length_);
    }
    add_in_block({first + blocks * length_, border.end}, 1, 0);
  }

  void add_in_block(Range part, Index repeats, Index period) {
    if (part.empty()) return;
    const Index block = floor_div(part.begin, length_);
    const Index within = part.begin - block * length_;
    const bool is_mirrored = mode_ != PadMode::wrap && block % 2 != 0;
    stretches_.push_back({part.begin + before_, part.size(),
                          is_mirrored ? extent_ - 1 - within : within, is_mirrored ? -1 : 1,
                          repeats, period});
  }

  Index extent_;
  Index before_;
  Index length_;
  PadMode mode_;
  Stretches& stretches_;
};

class Borders final : public Kind {
 public:
  Borders(const Dims& before, const Dims& after, PadMode mode, const ConstView* values,
          Extents symbols)
      : before_(before), after_(after), mode_(mode), symbols_(std::move(symbols)) {
    if (before.size() != after.size()) refuse("widths ", before, " and ", after, " make no pairs");
    if (values != nullptr) keep(*values);
  }

  [[nodiscard]] Dims result_shape(Tensors sources, DType /*dtype*/) const override {
    Dims shape = sources[0].shape;
    check_rank(shape.size());
    for (int axis = 0; axis < shape.size(); ++axis) {
      const Index extent = shape[axis];
      const bool fits = std::min(before(axis), after(axis)) >= -extent &&
                        !__builtin_add_overflow(shape[axis], before(axis), &shape[axis]) &&
                        !__builtin_add_overflow(shape[axis], after(axis), &shape[axis]);
      if (!fits || shape[axis] < 0 || (extent == 0 && shape[axis] > 0 && !is_constant())) {
        refuse("axis ", axis, " has ", extent, " positions, and cannot be padded by ", before(axis),
               " and ", after(axis), extent == 0 && fits ? " but with a constant" : "");
      }
    }
    static_cast<void>(element_count(shape));
    return shape;
  }

  void lower(Tensors sources, Tensors results, AddPart add) const override {
    const TensorDesc& src = sources[0];
    const TensorDesc& dst = results[0];
    if (!check_sides(src, dst, result_shape(sources, {}))) return;
    if (!values_.empty()) {
      fail(ErrorCode::unsupported, "a pad with constants other than 0 can only be run by itself");
    }
    with_gathering(src, [&](const Gathering& all) { lower_gathering(all, src, dst, add); });
    for_each_constant(dst, [&](Move box) {
      box.axes.push_back({1, 0, 0, 1});
      add({0, 0, {&box, 1}});
    });
  }

  void run(std::span<const ConstView> sources, std::span<const View> results,
           const Options& options) const override {
    const ConstView& src = sources[0];
    const View& dst = results[0];
    // Zeros count as elements of the source, as all padding does.
    if (values_.empty() && (!options.arithmetic.is_identity() || dst.dtype.is_nibble())) {
      return Kind::run(sources, results, options);
    }
    if (!check_sides(src, dst, result_shape(sources, {}))) return;
    if (!values_.empty()) check_arithmetic(value_dtype_, dst.dtype, {});
    with_gathering(src, [&](const Gathering& all) { run_gathering(all, src, dst, options); });
    // Last, since the source may lie where they go.
    Filler filler(dst, options);
    for_each_constant(dst, [&](const Move& box) {
      filler.fill(box, values_.empty() ? nullptr : &values_[box.src_offset], value_dtype_);
    });
  }

  [[nodiscard]] Operation inverse(Tensors /*sources*/, DType /*dtype*/) const override {
    if (!is_constant()) refuse("a pad that repeats elements has no inverse");
    Dims before = before_;
    Dims after = after_;
    for (Dims* widths : {&before, &after}) {
      for (Index& width : *widths) width = -width;
    }
    return Operation::border(before, after);
  }

  [[nodiscard]] bool trace(Trace& trace) const override {
    if (!values_.empty() || crops()) return false;
    Extents& shape = trace.shapes[0];
    std::vector<Extents> widths = traced_widths(shape);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      shape[axis] = shape[axis] + widths[0][axis] + widths[1][axis];
    }
    trace.steps.push_back(
        {is_constant() ? Step::Verb::pad : Step::Verb::extend, std::move(widths)});
    trace.steps.push_back({Step::Verb::dense});
    return true;
  }

  [[nodiscard]] std::optional<Steps> summing_steps(const Extents& shape) const override {
    if (is_constant() || crops()) return std::nullopt;
    return Steps{{Step::Verb::fold, traced_widths(shape)}};
  }

 private:
  [[nodiscard]] bool is_constant() const { return mode_ == PadMode::constant; }
  [[nodiscard]] int entry(int axis) const { return before_.size() == 1 ? 0 : axis; }
  [[nodiscard]] Index before(int axis) const { return before_[entry(axis)]; }
  [[nodiscard]] Index after(int axis) const { return after_[entry(axis)]; }
  [[nodiscard]] bool crops() const {
    const auto is_negative = [](Index width) { return width < 0; };
    return std::ranges::any_of(before_, is_negative) || std::ranges::any_of(after_, is_negative);
  }

  void keep(const ConstView& values) {
    if (!is_constant()) refuse("only a constant pad takes values");
    if ((values.rank() != 0 && (values.rank() != 2 || values.shape[1] != 2)) ||
        values.dtype.is_nibble()) {
      refuse("a pad takes one value, or a pair for each axis, not shape ", values.shape, " of ",
             values.dtype);
    }
    value_dtype_ = values.dtype;
    value_rows_ = values.rank() == 0 ? kOneValue : values.shape[0];
    values_.resize(values.dense_bytes());
    permute(values, View(static_cast<void*>(values_.data()), values.shape, values.dtype),
            identity_order(values.rank()));
    if (std::ranges::all_of(values_, [](std::byte byte) { return byte == std::byte{}; })) {
      values_.clear();
    }
  }

  void check_rank(int rank) const {
    if (before_.size() != 1 && before_.size() != rank) {
      refuse("there are widths for ", before_.size(), " axes, but the rank is ", rank);
    }
    if (value_rows_ != kOneValue && value_rows_ != rank) {
      refuse("there are values for ", value_rows_, " axes, but the rank is ", rank);
    }
  }

  [[nodiscard]] std::vector<Extents> traced_widths(const Extents& shape) const {
    check_rank(static_cast<int>(shape.size()));
    std::vector<Extents> widths(2);
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      const std::size_t pair = 2 * static_cast<std::size_t>(entry(axis));
      widths[0].push_back(symbols_.empty() ? before(axis) : symbols_.at(pair));
      widths[1].push_back(symbols_.empty() ? after(axis) : symbols_.at(pair + 1));
    }
    if (!is_constant()) widths.push_back({static_cast<Index>(mode_)});
    return widths;
  }

  template <class Use>
  void with_gathering(const TensorDesc& src, Use use) const {
    if (element_count(src.shape) == 0) return;
    std::uint64_t axes = 0;
    for (int axis = 0; axis < src.rank(); ++axis) {
      if (before(axis) != 0 || after(axis) != 0) axes |= std::uint64_t{1} << axis;
    }
    const auto bordered = [&](int axis, Stretches& stretches) {
      const Index extent = src.shape[axis];
      BorderedAxis(mode_, extent, before(axis), stretches)
          .add({-before(axis), extent + after(axis)});
    };
    use({axes, bordered});
  }

  // As in NumPy, a corner has the value of its last axis. So the borders are cut off from the last
  // axis on, and the moves count from `values_`.
  template <class Use>
  void for_each_constant(const TensorDesc& dst, Use use) const {
    if (!is_constant()) return;
    Move rest;
    for (int axis = 0; axis < dst.rank(); ++axis) {
      rest.axes.push_back({dst.shape[axis], 0, dst.strides[axis]});
    }
    // Where all are the same, whole rows are the cheaper to write.
    const bool is_uniform = values_.empty() || value_rows_ == kOneValue;
    for (int i = 0; i < dst.rank(); ++i) {
      const int place = is_uniform ? i : dst.rank() - 1 - i;
      Axis& axis = rest.axes[place];
      const Index extent = axis.extent;
      const Index widths[] = {std::clamp<Index>(before(place), 0, extent),
                              std::clamp<Index>(after(place), 0, extent)};
      const Index origin = rest.dst_offset;
      const bool are_twins = is_uniform && widths[0] == widths[1];
      for (int side = 0; side < (are_twins ? 1 : 2); ++side) {
        if (widths[side] == 0) continue;
        const Index last = (extent - widths[side]) * axis.dst_stride;
        axis.extent = widths[side];
        rest.src_offset = is_uniform ? 0 : (2 * place + side) * value_dtype_.width();
        rest.dst_offset = origin + side * last;
        rest.axes.push_back({are_twins ? 2 : 1, 0, last});
        use(rest);
        rest.axes.pop_back();
      }
      axis = {extent - widths[0] - widths[1], 0, axis.dst_stride};
      if (axis.extent == 0) return;
      rest.dst_offset = origin + widths[0] * axis.dst_stride;
    }
  }

  static constexpr Index kOneValue = -1;

  Dims before_;
  Dims after_;
  PadMode mode_;
  Extents symbols_;
  /// Dense. None stands for zeros.
  std::vector<std::byte> values_;
  DType value_dtype_;
  Index value_rows_ = kOneValue;
};

}  // namespace
}  // namespace ops

Operation Operation::border(const Dims& before, const Dims& after, PadMode mode, Extents symbols) {
  return ops::make_operation<ops::Borders>(before, after, mode, nullptr, std::move(symbols));
}

Operation Operation::border(const Dims& before, const Dims& after, const ConstView& values) {
  return ops::make_operation<ops::Borders>(before, after, PadMode::constant, &values, Extents());
}

}  // namespace reaxis
