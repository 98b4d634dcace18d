#include "reaxis/rearrange.hpp"

#include <utility>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "layout/boxes.hpp"
#include "ops/pattern_parser.hpp"
#include "ops/stack.hpp"
#include "plan/execute.hpp"
#include "reaxis/permute.hpp"

namespace reaxis {
namespace {

using ops::ParsedPattern;

constexpr Index kUnknown = -1;

using PerName = PerAxis<Index, ops::kMaxPatternNames>;

// The extent of every name of a pattern, for one shape.
class AxisExtents {
 public:
  AxisExtents(const Dims& shape, const ParsedPattern& pattern, const AxisSizes& sizes, bool pads)
      : pads_(pads),
        pattern_(pattern),
        extents_(PerName::filled(static_cast<int>(pattern.names.size()), kUnknown)),
        padded_shape_(shape) {
    const int named_rank = pattern_.named_rank();
    if (!pattern_.takes_rank(shape.size())) {
      reject("it needs a tensor of rank ", named_rank, pattern_.ellipsis < 0 ? "" : " or more",
             ", but shape ", shape, " has rank ", shape.size());
    }
    for (const AxisSize& size : sizes) set(size);
    for (int name = pattern_.names_on_left; name < std::ssize(extents_); ++name) {
      extents_[name] = pattern_.number(name).value_or(extents_[name]);
      if (extents_[name] == kUnknown)
        reject("the new axis ", quote(pattern_.names[name]), " needs a size");
    }
    int axis = 0;
    for (const ParsedPattern::Group& group : pattern_.left) {
      if (pattern_.is_ellipsis(group)) {
        while (unnamed_.size() < shape.size() - named_rank) unnamed_.push_back(shape[axis++]);
      } else {
        padded_shape_[axis] = solve(group, axis, shape[axis]);
        ++axis;
      }
    }
  }

  [[nodiscard]] const ParsedPattern& pattern() const { return pattern_; }
  [[nodiscard]] const Dims& padded_shape() const { return padded_shape_; }

  // One extent, or all that the ellipsis stands for.
  [[nodiscard]] std::span<const Index> of(int name) const {
    if (name == pattern_.ellipsis) return {unnamed_.begin(), unnamed_.end()};
    return {&extents_[name], 1};
  }

  [[nodiscard]] Index times(Index product, Index extent) const {
    if (__builtin_mul_overflow(product, extent, &product)) reject("a group overflows 64 bits");
    return product;
  }

 private:
  template <class... Parts>
  [[noreturn]] void reject(const Parts&... parts) const {
    refuse("pattern ", quote(pattern_.text), ": ", parts...);
  }

  void set(const AxisSize& size) {
    const int name = pattern_.find(size.name);
    if (name < 0 || name == pattern_.ellipsis || is_digit(size.name[0])) {
      reject("a size is given for ", quote(size.name), ", which is not one of its axes");
    }
    if (size.extent < 0) reject("the size of ", quote(size.name), " is negative: ", size.extent);
    if (extents_[name] != kUnknown) reject("the size of ", quote(size.name), " is given twice");
    extents_[name] = size.extent;
  }

  // "n = 12, d = 64"
  [[nodiscard]] std::string known_sizes(const ParsedPattern::Group& group) const {
    std::string text;
    for (const int name : group.names) {
      if (extents_[name] == kUnknown) continue;
      text += concat(text.empty() ? " (" : ", ", pattern_.names[name], " = ", extents_[name]);
    }
    return text.empty() ? text : text + ")";
  }

  // Returns the extent with its padding.
  Index solve(const ParsedPattern::Group& group, int axis, Index extent) {
    const auto where = [&] {
      return concat("axis ", axis, ", ", quote(pattern_.spell(group)), ", has extent ", extent);
    };
    Index known = 1;
    int open = -1;
    for (const int name : group.names) {
      if (extents_[name] != kUnknown) {
        known = times(known, extents_[name]);
      } else if (open < 0) {
        open = name;
      } else {
        reject(where(), ", and needs the size of ", quote(pattern_.names[open]), " or ",
               quote(pattern_.names[name]));
      }
    }
    if (open < 0) {
      // Padding only ever completes the last position of the slowest factor.
      const bool rounds_up = pads_ && !group.names.empty() && known > extent &&
                             known - extent < known / extents_[group.names[0]];
      if (known != extent && !rounds_up) reject(where(), ", not ", known, known_sizes(group));
      return known;
    }
    if (known == 0 || (!pads_ && extent % known != 0)) {
      reject(where(), ", which is not divisible by ", known, known_sizes(group));
    }
    extents_[open] = extent / known + (extent % known == 0 ? 0 : 1);
    return times(extents_[open], known);
  }

  bool pads_;
  const ParsedPattern& pattern_;
  PerName extents_;
  Dims padded_shape_;
  Dims unnamed_;
};

// Every axis of a tensor is a run of whole factors, so each factor has one stride whatever the
// tensor's strides are. Factors beyond the tensor's own repeat it, with a stride of 0.
Dims factor_strides(const TensorDesc& tensor, const Dims& factors) {
  Dims strides;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    // Each further factor of the axis widens the steps of those before it.
    const int first = strides.size();
    for (Index extent = 1; extent < tensor.shape[axis];) {
      const Index factor = factors[strides.size()];
      for (int outer = first; outer < strides.size(); ++outer) strides[outer] *= factor;
      strides.push_back(tensor.strides[axis]);
      extent *= factor;
    }
  }
  strides.resize(factors.size(), 0);
  return strides;
}

Dims factors_in_result(const Rearrangement& rearrangement) {
  Dims extents;
  for (const Index factor : rearrangement.axes())
    extents.push_back(rearrangement.factors()[factor]);
  return extents;
}

bool is_padded(const Rearrangement& rearrangement) {
  return rearrangement.padded_shape() != rearrangement.source_shape();
}

// Returns whether there is anything to move.
bool check_operands(const TensorDesc& src, const TensorDesc& dst,
                    const Rearrangement& rearrangement) {
  check_tensor(src, "the source");
  check_destination(dst, "the destination");
  if (src.shape != rearrangement.source_shape() || dst.shape != rearrangement.result_shape()) {
    refuse("the source has shape ", src.shape, " and the destination ", dst.shape,
           ", but the pattern turns ", rearrangement.source_shape(), " into ",
           rearrangement.result_shape());
  }
  return std::ranges::find(dst.shape, 0) == dst.shape.end() && src.dtype.width() != 0 &&
         dst.dtype.width() != 0;
}

// Without padding, and without the heap.
Move lower_whole(const TensorDesc& src, const TensorDesc& dst, const Rearrangement& rearrangement) {
  if (!check_operands(src, dst, rearrangement)) return {0, 0, {Axis(0, 0, 0)}};
  const Dims& axes = rearrangement.axes();
  const Dims extents = factors_in_result(rearrangement);
  const Dims src_strides = factor_strides(src, rearrangement.factors());
  const Dims dst_strides = factor_strides(dst, extents);
  Move move;
  for (int i = 0; i < axes.size(); ++i) {
    move.axes.push_back({extents[i], src_strides[axes[i]], dst_strides[i]});
  }
  return move;
}

// Without padding, and without the heap. The first factors number the items.
void lower_whole_items(Tensors items, const TensorDesc& dst, const Rearrangement& rearrangement,
                       ops::AddPart add) {
  const Dims& factors = rearrangement.factors();
  const Dims in_result = factor_strides(dst, factors_in_result(rearrangement));
  Dims dst_strides = factors;
  for (int i = 0; i < factors.size(); ++i) dst_strides[rearrangement.axes()[i]] = in_result[i];
  int own = 0;
  for (Index rest = items.size(); rest > 1; ++own) rest /= factors[own];
  const Dims inner = std::span(factors.begin() + own, factors.end());

  Move move;
  Dims position = Dims::filled(own, 0);
  Index offset = 0;
  for (Index i = 0; i < items.size(); ++i) {
    if (i == 0 || items[i].strides != items[i - 1].strides) {
      const Dims src_strides = factor_strides(items[i], inner);
      move.axes.resize(0);
      for (const Index factor : rearrangement.axes()) {
        if (factor < own) continue;
        move.axes.push_back({factors[factor], src_strides[factor - own], dst_strides[factor]});
      }
    }
    add({i, 0, {&move, 1}, 0, offset});
    for (int digit = own - 1; digit >= 0; --digit) {
      offset += dst_strides[digit];
      if (++position[digit] < factors[digit]) break;
      offset -= std::exchange(position[digit], 0) * dst_strides[digit];
    }
  }
}

// Where the positions of each axis of the source go, in a destination that is not empty.
class Placement {
 public:
  Placement(const TensorDesc& dst, const Rearrangement& rearrangement)
      : padded_shape_(rearrangement.padded_shape()), levels_(padded_shape_.size()) {
    const Dims& factors = rearrangement.factors();
    const Dims strides = factor_strides(dst, factors_in_result(rearrangement));
    const Dims places = inverse_axes(rearrangement.axes());
    int factor = 0;
    for (int axis = 0; axis < padded_shape_.size(); ++axis) {
      for (Index block = padded_shape_[axis]; block > 1; ++factor) {
        block /= factors[factor];
        levels_[axis].push_back({block, strides[places[factor]]});
      }
    }
    for (; factor < factors.size(); ++factor) {
      repeats_.axes.emplace_back(factors[factor], 0, strides[places[factor]]);
    }
  }

  // `src` is the source, or an item of it, which lacks the first axis.
  [[nodiscard]] std::vector<Move> moves_from(const TensorDesc& src) const {
    const int skipped = padded_shape_.size() - src.rank();
    std::vector<layout::Boxes> axes{{repeats_}};
    for (int axis = 0; axis < src.rank(); ++axis) {
      const Index extent = src.shape[axis];
      axes.push_back(layout::cut_axis({{1, extent > 1 ? src.strides[axis] : 0}},
                                      levels_[skipped + axis], extent,
                                      padded_shape_[skipped + axis] - extent));
    }
    return layout::combine(axes);
  }

  [[nodiscard]] Index offset_of_item(Index position) const {
    Index offset = 0;
    for (const layout::Level& level : levels_[0]) {
      offset += position / level.block * level.stride;
      position %= level.block;
    }
    return offset;
  }

 private:
  Dims padded_shape_;
  std::vector<layout::Addressing> levels_;
  layout::Box repeats_;
};

}  // namespace

Rearrangement::Rearrangement(const Dims& shape, std::string_view pattern, const AxisSizes& sizes,
                             PatternOptions options)
    : Rearrangement(shape, *ops::parse_pattern(pattern, options.repeat), sizes, options.pad) {}

Rearrangement::Rearrangement(const Dims& shape, const ParsedPattern& pattern,
                             const AxisSizes& sizes, bool pad)
    : source_shape_(shape) {
  bool empty = element_count(shape) == 0;
  const AxisExtents extents(shape, pattern, sizes, pad);
  padded_shape_ = extents.padded_shape();
  for (const AxisSize& size : sizes) empty |= size.extent == 0;
  const auto moves = [empty](Index extent) { return !empty && extent != 1; };

  PerAxis<int, ops::kMaxPatternNames> first_factor;
  for (int name = 0; name < std::ssize(pattern.names); ++name) {
    first_factor.push_back(factors_.size());
    for (const Index extent : extents.of(name)) {
      if (moves(extent)) factors_.push_back(extent);
    }
  }
  for (const ParsedPattern::Group& group : extents.pattern().right) {
    const bool spread = extents.pattern().is_ellipsis(group);
    if (!spread) result_shape_.push_back(1);
    for (const int name : group.names) {
      int factor = first_factor[name];
      for (const Index extent : extents.of(name)) {
        if (spread) result_shape_.push_back(1);
        result_shape_.back() = extents.times(result_shape_.back(), extent);
        if (moves(extent)) axes_.push_back(factor++);
      }
    }
  }
  static_cast<void>(element_count(result_shape_));
}

Rearrangement Rearrangement::of_axes(const Dims& shape, const Dims& axes) {
  Rearrangement made;
  made.source_shape_ = made.padded_shape_ = shape;
  made.result_shape_ = permuted_shape(shape, axes);
  if (element_count(shape) == 0) return made;
  Dims factor_of;
  for (const Index extent : shape) {
    factor_of.push_back(made.factors_.size());
    if (extent != 1) made.factors_.push_back(extent);
  }
  for (const Index axis : normalize_axes(axes, shape.size())) {
    if (shape[axis] != 1) made.axes_.push_back(factor_of[axis]);
  }
  return made;
}

Rearrangement Rearrangement::inverse() const {
  if (element_count(source_shape_) != element_count(result_shape_)) {
    refuse("a pattern that repeats or pads has no inverse");
  }
  Rearrangement back = *this;
  back.source_shape_ = back.padded_shape_ = result_shape_;
  back.result_shape_ = source_shape_;
  back.factors_ = permuted_shape(factors_, axes_);
  back.axes_ = inverse_axes(axes_);
  return back;
}

Dims rearranged_shape(const Dims& shape, std::string_view pattern, const AxisSizes& sizes) {
  return Rearrangement(shape, pattern, sizes).result_shape();
}

Problem lower_rearrange(const TensorDesc& src, const TensorDesc& dst,
                        const Rearrangement& rearrangement) {
  Problem problem{{}, src.dtype, dst.dtype, src.device, dst.device};
  if (!is_padded(rearrangement)) {
    problem.moves = {lower_whole(src, dst, rearrangement)};
  } else if (check_operands(src, dst, rearrangement)) {
    problem.moves = Placement(dst, rearrangement).moves_from(src);
  }
  return problem;
}

Problem lower_rearrange(const TensorDesc& src, const TensorDesc& dst, std::string_view pattern,
                        const AxisSizes& sizes) {
  return lower_rearrange(src, dst, Rearrangement(src.shape, pattern, sizes));
}

void rearrange(const ConstView& src, const View& dst, const Rearrangement& rearrangement,
               const Options& options) {
  if (is_padded(rearrangement)) {
    return execute(lower_rearrange(src, dst, rearrangement), src.data, dst.data, options);
  }
  Move move = lower_whole(src, dst, rearrangement);
  execute_move(move, src, dst, options);
}

void rearrange(const ConstView& src, const View& dst, std::string_view pattern,
               const AxisSizes& sizes, const Options& options) {
  rearrange(src, dst, Rearrangement(src.shape, pattern, sizes), options);
}

void repeat(const ConstView& src, const View& dst, std::string_view pattern, const AxisSizes& sizes,
            const Options& options) {
  rearrange(src, dst, Rearrangement(src.shape, pattern, sizes, {.repeat = true}), options);
}

void ops::lower_stacked(Tensors items, const TensorDesc& dst, const Rearrangement& rearrangement,
                        AddPart add) {
  const Dims shape = stacked_shape(items);
  for (Index i = 0; i < items.size(); ++i) check_tensor(items[i], "an item");
  if (!check_operands({shape, items[0].dtype}, dst, rearrangement)) return;

  if (!is_padded(rearrangement)) return lower_whole_items(items, dst, rearrangement, add);

  const Placement placement(dst, rearrangement);
  std::vector<Move> moves;
  for (Index i = 0; i < shape[0]; ++i) {
    if (i == 0 || items[i].strides != items[i - 1].strides) moves = placement.moves_from(items[i]);
    add({i, 0, moves, 0, placement.offset_of_item(i)});
  }
  // An item that only pads the list is one whose every element is padding.
  for (Move& move : moves) move.axes.push_back({1, 0, 0, 1});
  for (Index i = shape[0]; i < rearrangement.padded_shape()[0]; ++i) {
    add({shape[0] - 1, 0, moves, 0, placement.offset_of_item(i)});
  }
}

}  // namespace reaxis
