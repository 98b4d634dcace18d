// Parts joined along one axis, and split again. `pack` flattens any axes of a part into that one;
// `concatenate` is the case in which there is exactly one.
#include <algorithm>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "ops/kind.hpp"
#include "ops/pattern_parser.hpp"
#include "ops/tracing.hpp"
#include "reaxis/pack.hpp"

namespace reaxis {
namespace ops {
namespace {

constexpr Index kInferred = -1;

// Where the parts meet: at the star of a pattern, or along an axis.
class Seam {
 public:
  explicit Seam(std::string_view pattern) : pattern_(pattern), around_(parse_packing(pattern)) {}
  explicit Seam(Index axis) : axis_(axis) {}

  [[nodiscard]] AroundStar around(int rank) const {
    if (!axis_) return around_;
    const int axis = checked_axis(*axis_, rank);
    return {axis, rank - 1 - axis};
  }

  void check_part(Tensors parts, Index i, AroundStar around) const {
    const Dims& shape = parts[i].shape;
    const Dims& first = parts[0].shape;
    const int named = around.leading + around.trailing;
    if (!axis_ && shape.size() < named) {
      refuse("pattern ", quote(pattern_), " needs parts of rank ", named, " or more, but part ", i,
             " has shape ", shape);
    }
    bool agrees = !axis_ || shape.size() == first.size();
    for (int axis = 0; agrees && axis < around.leading; ++axis) agrees = shape[axis] == first[axis];
    for (int back = 1; agrees && back <= around.trailing; ++back) {
      agrees = shape[shape.size() - back] == first[first.size() - back];
    }
    if (agrees) return;
    refuse("part ", i, " has shape ", shape, " and part 0 has ", first, ", but they must agree on ",
           axis_ ? concat("all axes but ", *axis_)
                 : concat("the axes that pattern ", quote(pattern_), " names"));
  }

  [[nodiscard]] AroundStar around_whole(const Dims& whole) const {
    const AroundStar found = around(whole.size());
    if (const int rank = found.leading + 1 + found.trailing; whole.size() != rank) {
      refuse("pattern ", quote(pattern_), " needs a tensor of rank ", rank, ", but shape ", whole,
             " has rank ", whole.size());
    }
    return found;
  }

 private:
  std::string pattern_;
  AroundStar around_{};
  std::optional<Index> axis_;
};

// What the star stands for in a part. `Shape` is `Dims` or `Extents`.
template <class Shape>
Shape star_of(const Shape& part, AroundStar around) {
  Shape star;
  for (Index i = around.leading; i < std::ssize(part) - around.trailing; ++i) {
    star.push_back(part[i]);
  }
  return star;
}

template <class Shape>
Shape with_star(const Shape& shape, AroundStar around, const Shape& star) {
  Shape result = shape;
  result.resize(around.leading);
  for (const auto& extent : star) result.push_back(extent);
  for (Index axis = std::ssize(shape) - around.trailing; axis < std::ssize(shape); ++axis) {
    result.push_back(shape[axis]);
  }
  return result;
}

Dims whole_of(Tensors parts, const Seam& seam) {
  const AroundStar around = seam.around(parts[0].rank());
  Index length = 0;
  for (Index i = 0; i < parts.size(); ++i) {
    seam.check_part(parts, i, around);
    if (__builtin_add_overflow(length, element_count(star_of(parts[i].shape, around)), &length)) {
      refuse("the joined axis overflows 64 bits");
    }
  }
  return with_star(parts[0].shape, around, {length});
}

// Calls `add(i, move, offset)` for each part. The move leads from the part to the whole, in which
// the part lies at that offset.
template <class Add>
void for_each_part(Tensors parts, const TensorDesc& whole, const Seam& seam, Add add) {
  if (const Dims expected = whole_of(parts, seam); whole.shape != expected) {
    refuse("the whole has shape ", whole.shape, ", but its parts make ", expected);
  }
  for (Index i = 0; i < parts.size(); ++i) {
    check_tensor(parts[i], "a part");
    if (parts[i].device == parts[0].device) continue;
    refuse("the parts must be on one device, not on ", parts[0].device, " and ", parts[i].device);
  }
  const AroundStar around = seam.around(parts[0].rank());
  const Index stride = whole.shape[around.leading] > 1 ? whole.strides[around.leading] : 0;
  Index position = 0;
  for (Index i = 0; i < parts.size(); ++i) {
    const TensorDesc& part = parts[i];
    if (std::ranges::find(part.shape, 0) != part.shape.end()) continue;
    Move move;
    move.axes.resize(part.rank());
    const int star_end = part.rank() - around.trailing;
    Index length = 1;
    for (int axis = part.rank() - 1; axis >= 0; --axis) {
      const bool in_star = axis >= around.leading && axis < star_end;
      const int place = axis < star_end ? axis : axis - star_end + around.leading + 1;
      move.axes[axis] = {part.shape[axis], part.strides[axis],
                         in_star ? length * stride : whole.strides[place]};
      if (in_star) length *= part.shape[axis];
    }
    add(i, move, position * stride);
    position += length;
  }
}

class Split final : public Kind {
 public:
  Split(Seam seam, std::vector<Dims> stars, Extents symbols = {})
      : seam_(std::move(seam)), stars_(std::move(stars)), symbols_(std::move(symbols)) {
    if (stars_.empty()) refuse("there are no parts to split into");
    Index extents = 0;
    for (const Dims& star : stars_) extents += star.size();
    if (!symbols_.empty() && std::ssize(symbols_) != extents) {
      refuse("there are ", symbols_.size(), " symbols for ", extents, " extents");
    }
  }

  [[nodiscard]] bool splits() const override { return true; }

  [[nodiscard]] std::vector<Dims> result_shapes(Tensors sources, DType /*dtype*/) const override {
    const Dims& whole = sources[0].shape;
    const AroundStar around = seam_.around_whole(whole);
    std::vector<Dims> shapes;
    shapes.reserve(stars_.size());
    Index* inferred = nullptr;
    Index inferred_step = 0;
    Index taken = 0;
    for (Dims star : stars_) {
      Dims& shape = shapes.emplace_back(with_star(whole, around, star));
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
    const Index rest = whole[around.leading] - taken;
    if (inferred == nullptr ? rest != 0
                            : rest < 0 || inferred_step == 0 || rest % inferred_step != 0) {
      refuse("axis ", around.leading, " of shape ", whole, " has extent ", whole[around.leading],
             ", but the shapes take ", taken,
             inferred == nullptr ? "" : concat(" and a multiple of ", inferred_step));
    }
    if (inferred != nullptr) *inferred = rest / inferred_step;
    return shapes;
  }

  void lower(Tensors sources, Tensors results, AddPart add) const override {
    const std::vector<Dims> shapes = result_shapes(sources, {});
    if (results.size() != std::ssize(shapes)) {
      refuse("the operation gives ", shapes.size(), " results, not ", results.size());
    }
    for (Index i = 0; i < results.size(); ++i) check_sides(sources[0], results[i], shapes[i]);
    for_each_part(results, sources[0], seam_, [&](Index i, Move& move, Index offset) {
      for (Axis& axis : move.axes) std::swap(axis.src_stride, axis.dst_stride);
      add({0, i, {&move, 1}, offset, 0});
    });
  }

  [[nodiscard]] Operation inverse(Tensors sources, DType dtype) const override;

  [[nodiscard]] bool trace(Trace& trace) const override {
    const Extents whole = std::move(trace.shapes[0]);
    const AroundStar around = seam_.around_whole(values_of(whole));
    std::vector<Extents> stars = traced_stars(whole[around.leading]);
    Extents lengths;
    trace.shapes.clear();
    for (const Extents& star : stars) {
      lengths.push_back(product(star));
      trace.shapes.push_back(with_star(whole, around, star));
    }
    trace.steps.push_back({Step::Verb::split, {lengths, {around.leading}}});
    trace.steps.push_back({Step::Verb::reshape_each, trace.shapes});
    return true;
  }

 private:
  // With the open extent filled in, so that they take `length` positions.
  [[nodiscard]] std::vector<Extents> traced_stars(Extent length) const {
    std::vector<Extents> stars;
    auto symbol = symbols_.begin();
    for (const Dims& star : stars_) {
      stars.push_back(symbols_.empty() ? extents_of(star) : Extents(symbol, symbol + star.size()));
      if (!symbols_.empty()) symbol += star.size();
    }
    Extent* inferred = nullptr;
    Extent inferred_step = 1;
    for (Extents& star : stars) {
      const auto open = std::ranges::find_if(star, [](const Extent& e) { return e.is(kInferred); });
      if (open == star.end()) {
        length = length - product(star);
      } else {
        *(inferred = &*open) = 1;
        inferred_step = product(star);
      }
    }
    if (inferred != nullptr) *inferred = length / inferred_step;
    return stars;
  }

  Seam seam_;
  std::vector<Dims> stars_;
  Extents symbols_;
};

class Join final : public Kind {
 public:
  explicit Join(Seam seam) : seam_(std::move(seam)) {}

  [[nodiscard]] bool joins() const override { return true; }

  [[nodiscard]] Dims result_shape(Tensors sources, DType /*dtype*/) const override {
    return whole_of(sources, seam_);
  }

  void lower(Tensors sources, Tensors results, AddPart add) const override {
    check_destination(results[0], "the destination");
    for_each_part(sources, results[0], seam_, [&](Index i, const Move& move, Index offset) {
      add({i, 0, {&move, 1}, 0, offset});
    });
  }

  [[nodiscard]] Operation inverse(Tensors sources, DType /*dtype*/) const override {
    const AroundStar around = seam_.around(sources[0].rank());
    std::vector<Dims> stars;
    for (Index i = 0; i < sources.size(); ++i) stars.push_back(star_of(sources[i].shape, around));
    return make_operation<Split>(seam_, std::move(stars));
  }

  [[nodiscard]] bool trace(Trace& trace) const override {
    const AroundStar around = seam_.around(static_cast<int>(trace.shapes[0].size()));
    Extent length = 0;
    for (Extents& shape : trace.shapes) {
      if (std::ssize(shape) < around.leading + around.trailing) {
        refuse("a part of shape ", values_of(shape), " has too few axes for the pattern");
      }
      shape = with_star(shape, around, {product(star_of(shape, around))});
      length = length + shape[around.leading];
    }
    trace.steps.push_back({Step::Verb::reshape_each, trace.shapes});
    trace.steps.push_back({Step::Verb::concatenate, {{around.leading}}});
    trace.shapes.resize(1);
    trace.shapes[0][around.leading] = length;
    return true;
  }

 private:
  Seam seam_;
};

Operation Split::inverse(Tensors /*sources*/, DType /*dtype*/) const {
  return make_operation<Join>(seam_);
}

}  // namespace
}  // namespace ops

Operation Operation::concatenate(Index axis) {
  return ops::make_operation<ops::Join>(ops::Seam(axis));
}

Operation Operation::pack(std::string_view pattern) {
  return ops::make_operation<ops::Join>(ops::Seam(pattern));
}

Operation Operation::split(Index axis, const std::vector<Index>& lengths) {
  std::vector<Dims> stars;
  stars.reserve(lengths.size());
  for (const Index length : lengths) stars.push_back({length});
  return ops::make_operation<ops::Split>(ops::Seam(axis), std::move(stars));
}

Operation Operation::unpack(std::string_view pattern, std::vector<Dims> stars, Extents symbols) {
  return ops::make_operation<ops::Split>(ops::Seam(pattern), std::move(stars), std::move(symbols));
}

}  // namespace reaxis
