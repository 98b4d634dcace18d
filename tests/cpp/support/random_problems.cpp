#include "support/random_problems.hpp"

#include <algorithm>
#include <cmath>

#include "reaxis/permute.hpp"

namespace reaxis::test {

// Not the standard distributions, whose results differ between libraries.
Index RandomProblems::between(Index low, Index high) {
  return low + static_cast<Index>(random_() % static_cast<std::uint64_t>(high - low + 1));
}

Index RandomProblems::pick(std::initializer_list<Index> choices) {
  return choices.begin()[between(0, std::ssize(choices) - 1)];
}

Index RandomProblems::width() {
  if (one_in(12)) return between(1, 80);
  return pick({1, 1, 1, 2, 2, 2, 4, 4, 4, 8, 8, 16, 3, 6, 12});
}

Dims RandomProblems::shape(Index max_elements) {
  const Index rank = one_in(8) ? between(0, 14) : between(2, 5);
  Dims extents;
  Index room = std::max<Index>(max_elements, 1);
  for (Index left = rank; left > 0; --left) {
    const auto fair = static_cast<Index>(std::pow(room, 1.0 / static_cast<double>(left)));
    Index extent = one_in(3)   ? between(1, 5)
                   : one_in(4) ? pick({7, 8, 15, 16, 17, 31, 32, 33, 64, 128, 256})
                               : between(fair / 2 + 1, 2 * fair);
    extent = std::min(extent, room);
    extents.push_back(extent);
    room /= extent;
  }
  return permuted_shape(extents, axes(extents.size()));
}

Dims RandomProblems::axes(int rank) {
  Dims order = reversed_axes(rank);
  for (int i = rank - 1; i > 0; --i) std::swap(order[i], order[between(0, i)]);
  return order;
}

Placement RandomProblems::placement() {
  const auto one = [this] { return static_cast<int>(one_in(2) ? pick({0, 16}) : between(0, 63)); };
  return {one(), one()};
}

Dims RandomProblems::scattered_strides(const Dims& shape, Index width, bool may_broadcast) {
  const Dims order = one_in(4) ? axes(shape.size()) : reversed_axes(shape.size());
  // Each kind of oddness falls on about one axis, so that the span stays near the size.
  const Index odds = shape.size() + 1;
  Dims strides = shape;
  Index stride = width;
  for (const Index axis : order) {
    if (one_in(2 * odds)) stride *= 2;
    if (one_in(odds)) stride += one_in(3) ? between(1, 7) : width * between(1, 3);
    strides[axis] = one_in(odds) ? -stride : stride;
    if (may_broadcast && one_in(3 * odds)) {
      strides[axis] = 0;
    } else {
      stride *= shape[axis];
    }
  }
  return strides;
}

Problem RandomProblems::dense(Index max_bytes) {
  const DType dtype = DType::opaque(width());
  const Dims extents = shape(max_bytes / dtype.width());
  const Dims order = axes(extents.size());
  return lower_permute({extents, dtype}, {permuted_shape(extents, order), dtype}, order);
}

Problem RandomProblems::strided(Index max_bytes) {
  const DType dtype = DType::opaque(width());
  const Dims extents = shape(max_bytes / dtype.width());
  const Dims order = axes(extents.size());
  TensorDesc src(extents, dtype);
  TensorDesc dst(permuted_shape(extents, order), dtype);
  const Index sides = between(1, 3);
  if (sides != 1) src.strides = scattered_strides(src.shape, dtype.width(), true);
  if (sides != 2) dst.strides = scattered_strides(dst.shape, dtype.width(), false);
  return lower_permute(src, dst, order);
}

Problem RandomProblems::padded(Index max_bytes) {
  Problem problem = one_in(4) ? strided(max_bytes) : dense(max_bytes);
  Axes& all = problem.moves[0].axes;
  for (Index count = all.empty() ? 0 : between(1, 2); count > 0; --count) {
    Axis& axis = one_in(2) ? all.back() : all[between(0, all.size() - 1)];
    axis.padding = one_in(10) ? axis.extent : between(0, axis.extent - 1);
  }
  return problem;
}

Problem RandomProblems::several_moves(Index max_bytes) {
  Problem problem = one_in(2) ? padded(max_bytes) : dense(max_bytes);
  if (problem.moves[0].axes.empty()) return problem;
  for (Index cuts = between(1, 5); cuts > 0; --cuts) {
    Move& move = problem.moves[between(0, std::ssize(problem.moves) - 1)];
    const int last = move.axes.size() - 1;
    const int axis = one_in(2) ? last : static_cast<int>(between(0, last));
    const Index extent = move.axes[axis].extent;
    const Index cut = between(0, extent);
    const Move rest = restrict_axis(move, axis, {cut, extent});
    move = restrict_axis(move, axis, {0, cut});
    problem.moves.push_back(rest);
  }
  return problem;
}

Problem RandomProblems::any(Index max_bytes) {
  const Index kind = between(0, 7);
  if (kind < 4) return dense(max_bytes);
  if (kind < 6) return strided(max_bytes);
  return kind == 6 ? padded(max_bytes) : several_moves(max_bytes);
}

}  // namespace reaxis::test
