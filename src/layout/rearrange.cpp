#include "reaxis/rearrange.hpp"

#include "core/fail.hpp"
#include "core/text.hpp"
#include "layout/pattern.hpp"
#include "plan/execute.hpp"
#include "reaxis/permute.hpp"

namespace reaxis {
namespace {

using layout::Pattern;

constexpr Index kUnknown = -1;

// The extent of every name of a pattern, for one shape.
class Extents {
 public:
  Extents(const Dims& shape, std::string_view text, const AxisSizes& sizes)
      : text_(text),
        pattern_(layout::parse_pattern(text)),
        extents_(pattern_.names.size(), kUnknown) {
    const int named_rank = pattern_.named_rank();
    if (!pattern_.takes_rank(shape.size())) {
      reject("it needs a tensor of rank ", named_rank, pattern_.ellipsis < 0 ? "" : " or more",
             ", but shape ", shape, " has rank ", shape.size());
    }
    for (const AxisSize& size : sizes) set(size);
    int axis = 0;
    for (const Pattern::Group& group : pattern_.left) {
      if (is_ellipsis(group)) {
        while (unnamed_.size() < shape.size() - named_rank) unnamed_.push_back(shape[axis++]);
      } else {
        solve(group, axis, shape[axis]);
        ++axis;
      }
    }
  }

  [[nodiscard]] const Pattern& pattern() const { return pattern_; }

  [[nodiscard]] bool is_ellipsis(const Pattern::Group& group) const {
    return !group.parenthesised && !group.names.empty() && group.names[0] == pattern_.ellipsis;
  }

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
    refuse("pattern ", quote(text_), ": ", parts...);
  }

  void set(const AxisSize& size) {
    const int name = pattern_.find(size.name);
    if (name < 0 || name == pattern_.ellipsis) {
      reject("a size is given for ", quote(size.name), ", which is not one of its axes");
    }
    if (size.extent < 0) reject("the size of ", quote(size.name), " is negative: ", size.extent);
    if (extents_[name] != kUnknown) reject("the size of ", quote(size.name), " is given twice");
    extents_[name] = size.extent;
  }

  // "n = 12, d = 64"
  [[nodiscard]] std::string known_sizes(const Pattern::Group& group) const {
    std::string text;
    for (const int name : group.names) {
      if (extents_[name] == kUnknown) continue;
      text += concat(text.empty() ? " (" : ", ", pattern_.names[name], " = ", extents_[name]);
    }
    return text.empty() ? text : text + ")";
  }

  void solve(const Pattern::Group& group, int axis, Index extent) {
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
      if (known != extent) reject(where(), ", not ", known, known_sizes(group));
      return;
    }
    if (known == 0 || extent % known != 0) {
      reject(where(), ", which is not divisible by ", known, known_sizes(group));
    }
    extents_[open] = extent / known;
  }

  std::string_view text_;
  const Pattern& pattern_;
  std::vector<Index> extents_;
  Dims unnamed_;
};

// Every axis of a tensor is a run of whole factors, so each factor has one stride whatever the
// tensor's strides are.
Dims factor_strides(const TensorDesc& tensor, const Dims& factors) {
  Dims strides = factors;
  int factor = factors.size() - 1;
  for (int axis = tensor.rank() - 1; axis >= 0; --axis) {
    for (Index inner = 1; inner < tensor.shape[axis]; inner *= factors[factor--]) {
      strides[factor] = tensor.strides[axis] * inner;
    }
  }
  return strides;
}

Move lower(const TensorDesc& src, const TensorDesc& dst, const Rearrangement& rearrangement) {
  check_tensor(src, "the source");
  check_destination(dst, "the destination");
  if (src.shape != rearrangement.source_shape() || dst.shape != rearrangement.result_shape()) {
    refuse("the source has shape ", src.shape, " and the destination ", dst.shape,
           ", but the pattern turns ", rearrangement.source_shape(), " into ",
           rearrangement.result_shape());
  }
  if (element_count(src.shape) == 0 || src.dtype.width() == 0 || dst.dtype.width() == 0) {
    return {0, 0, {Axis(0, 0, 0)}};
  }
  const Dims& axes = rearrangement.axes();
  const Dims extents = permuted_shape(rearrangement.factors(), axes);
  const Dims src_strides = factor_strides(src, rearrangement.factors());
  const Dims dst_strides = factor_strides(dst, extents);
  Move move;
  for (int i = 0; i < axes.size(); ++i) {
    move.axes.push_back({extents[i], src_strides[axes[i]], dst_strides[i]});
  }
  return move;
}

}  // namespace

Rearrangement::Rearrangement(const Dims& shape, std::string_view pattern, const AxisSizes& sizes)
    : source_shape_(shape) {
  const bool empty = element_count(shape) == 0;
  const Extents extents(shape, pattern, sizes);
  const auto moves = [empty](Index extent) { return !empty && extent != 1; };

  std::vector<int> first_factor(extents.pattern().names.size());
  for (int name = 0; name < std::ssize(first_factor); ++name) {
    first_factor[name] = factors_.size();
    for (const Index extent : extents.of(name)) {
      if (moves(extent)) factors_.push_back(extent);
    }
  }
  for (const Pattern::Group& group : extents.pattern().right) {
    const bool spread = extents.is_ellipsis(group);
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
}

Rearrangement Rearrangement::inverse() const {
  Rearrangement back = *this;
  back.source_shape_ = result_shape_;
  back.result_shape_ = source_shape_;
  back.factors_ = permuted_shape(factors_, axes_);
  back.axes_ = inverse_axes(axes_);
  return back;
}

bool pattern_takes_rank(std::string_view pattern, int rank) {
  return layout::parse_pattern(pattern).takes_rank(rank);
}

Dims rearranged_shape(const Dims& shape, std::string_view pattern, const AxisSizes& sizes) {
  return Rearrangement(shape, pattern, sizes).result_shape();
}

Problem lower_rearrange(const TensorDesc& src, const TensorDesc& dst,
                        const Rearrangement& rearrangement) {
  return {{lower(src, dst, rearrangement)}, src.dtype, dst.dtype, src.device, dst.device};
}

Problem lower_rearrange(const TensorDesc& src, const TensorDesc& dst, std::string_view pattern,
                        const AxisSizes& sizes) {
  return lower_rearrange(src, dst, Rearrangement(src.shape, pattern, sizes));
}

void rearrange(const ConstView& src, const View& dst, const Rearrangement& rearrangement,
               const Options& options) {
  Move move = lower(src, dst, rearrangement);
  execute_move(move, src, dst, options);
}

void rearrange(const ConstView& src, const View& dst, std::string_view pattern,
               const AxisSizes& sizes, const Options& options) {
  rearrange(src, dst, Rearrangement(src.shape, pattern, sizes), options);
}

}  // namespace reaxis
