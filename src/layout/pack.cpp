#include "reaxis/pack.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "layout/batch.hpp"
#include "layout/pattern.hpp"

namespace reaxis {
namespace {

constexpr Index kInferred = -1;

Dims slice(const Dims& dims, int begin, int end) {
  return std::span(dims.begin() + begin, dims.begin() + end);
}

// What the star stands for in a part.
Dims star_of(const Dims& part, const Packing& packing) {
  return slice(part, packing.leading, part.size() - packing.trailing);
}

Dims with_star(const Dims& shape, const Packing& packing, const Dims& star) {
  Dims result = slice(shape, 0, packing.leading);
  for (const Index extent : star) result.push_back(extent);
  for (int axis = shape.size() - packing.trailing; axis < shape.size(); ++axis) {
    result.push_back(shape[axis]);
  }
  return result;
}

// `shape_of(i)` gives the shape of each part.
template <class ShapeOf>
Dims join(Index count, ShapeOf shape_of, std::string_view pattern) {
  const Packing packing(pattern);
  const int named = packing.leading + packing.trailing;
  if (count == 0) refuse("there are no parts to join");
  Index length = 0;
  for (Index i = 0; i < count; ++i) {
    const Dims& shape = shape_of(i);
    if (shape.size() < named) {
      refuse("pattern ", quote(pattern), " needs parts of rank ", named, " or more, but part ", i,
             " has shape ", shape);
    }
    if (with_star(shape, packing, {}) != with_star(shape_of(0), packing, {})) {
      refuse("part ", i, " has shape ", shape, " and part 0 has ", shape_of(0),
             ", but they must agree on the axes that pattern ", quote(pattern), " names");
    }
    if (__builtin_add_overflow(length, element_count(star_of(shape, packing)), &length)) {
      refuse("the joined axis overflows 64 bits");
    }
  }
  return with_star(shape_of(0), packing, {length});
}

// Calls `add(part, move, offset)` for each part. The move leads from the part to the whole, in
// which the part lies at that offset.
template <class PartView, class Add>
void for_each_part(std::span<const PartView> parts, const TensorDesc& whole,
                   std::string_view pattern, Add add) {
  const Dims expected = join(
      std::ssize(parts), [&](Index i) -> const Dims& { return parts[i].shape; }, pattern);
  if (whole.shape != expected) {
    refuse("the whole has shape ", whole.shape, ", but its parts make ", expected);
  }
  const Packing packing(pattern);
  const Index stride = whole.shape[packing.leading] > 1 ? whole.strides[packing.leading] : 0;
  Index position = 0;
  for (const PartView& part : parts) {
    check_tensor(part, "a part");
    if (part.device != parts[0].device) {
      refuse("the parts must be on one device, not on ", parts[0].device, " and ", part.device);
    }
    if (element_count(part.shape) == 0) continue;
    const Dims star = star_of(part.shape, packing);
    Dims star_strides = dense_strides(star, kUInt8);
    for (Index& step : star_strides) step *= stride;
    const Dims strides = with_star(whole.strides, packing, star_strides);
    Move move;
    for (int axis = 0; axis < part.rank(); ++axis) {
      move.axes.push_back({part.shape[axis], part.strides[axis], strides[axis]});
    }
    add(part, move, position * stride);
    position += element_count(star);
  }
}

}  // namespace

Packing::Packing(std::string_view pattern) {
  const std::vector<std::string_view> names = layout::parse_packing(pattern);
  leading = static_cast<int>(std::ranges::find(names, "*") - names.begin());
  trailing = static_cast<int>(names.size()) - leading - 1;
}

Dims joined_shape(std::span<const Dims> parts, std::string_view pattern) {
  return join(
      std::ssize(parts), [&](Index i) -> const Dims& { return parts[i]; }, pattern);
}

std::vector<Dims> split_shapes(const Dims& whole, std::span<const Dims> stars,
                               std::string_view pattern) {
  const Packing packing(pattern);
  if (whole.size() != packing.leading + 1 + packing.trailing) {
    refuse("pattern ", quote(pattern), " needs a tensor of rank ",
           packing.leading + 1 + packing.trailing, ", but shape ", whole, " has rank ",
           whole.size());
  }
  const Index length = whole[packing.leading];
  std::vector<Dims> shapes;
  shapes.reserve(stars.size());
  Index* inferred = nullptr;
  Index inferred_step = 0;
  Index taken = 0;
  for (Dims star : stars) {
    Dims& shape = shapes.emplace_back(with_star(whole, packing, star));
    const auto open = std::ranges::count(star, kInferred);
    if (open > (inferred == nullptr ? 1 : 0)) refuse("only one extent of the shapes may be -1");
    if (open == 1) {
      inferred = std::ranges::find(shape, kInferred);
      std::ranges::replace(star, kInferred, 1);
      inferred_step = element_count(star);
    } else if (__builtin_add_overflow(taken, element_count(star), &taken)) {
      refuse("the shapes overflow 64 bits");
    }
  }
  const Index rest = length - taken;
  if (inferred == nullptr ? rest != 0
                          : rest < 0 || inferred_step == 0 || rest % inferred_step != 0) {
    refuse("axis ", packing.leading, " of shape ", whole, " has extent ", length,
           ", but the shapes take ", taken,
           inferred == nullptr ? "" : concat(" and a multiple of ", inferred_step));
  }
  if (inferred != nullptr) *inferred = rest / inferred_step;
  return shapes;
}

void pack(std::span<const ConstView> parts, const View& dst, std::string_view pattern,
          const Options& options) {
  check_destination(dst, "the destination");
  layout::Batch batch(dst, options);
  for_each_part(parts, dst, pattern, [&](const ConstView& part, const Move& move, Index offset) {
    batch.add({move}, part, 0, dst, offset);
  });
  batch.run();
}

void unpack(const ConstView& src, std::span<const View> parts, std::string_view pattern,
            const Options& options) {
  check_tensor(src, "the source");
  if (options.arithmetic.channels != nullptr) refuse("unpack takes no scale or offset per channel");
  layout::Batch batch(src, options);
  for_each_part(parts, src, pattern, [&](const View& part, Move move, Index offset) {
    check_destination(part, "a part");
    for (Axis& axis : move.axes) std::swap(axis.src_stride, axis.dst_stride);
    batch.add({move}, src, offset, part, 0);
  });
  batch.run();
}

}  // namespace reaxis
