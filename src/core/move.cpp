#include "reaxis/move.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/integer.hpp"
#include "core/overlap.hpp"

namespace reaxis {
namespace {

Range in_bytes(Range range, DType dtype) {
  return dtype.is_nibble() ? Range{floor_div(range.begin, 2), floor_div(range.end + 1, 2)} : range;
}

Dims column(const Move& move, Index Axis::*field) {
  Dims values;
  for (const Axis& axis : move.axes) values.push_back(axis.*field);
  return values;
}

}  // namespace

Index Move::element_count() const {
  // Unsigned, because the extents before a 0 may overflow.
  std::uint64_t count = 1;
  for (const Axis& axis : axes) count *= static_cast<std::uint64_t>(axis.extent);
  return static_cast<Index>(count);
}

bool Move::has_padding() const {
  return std::any_of(axes.begin(), axes.end(), [](const Axis& axis) { return axis.padding > 0; });
}

Move restrict_axis(const Move& move, int axis, Range positions) {
  if (axis < 0 || axis >= move.axes.size() || positions.begin < 0 ||
      positions.begin > positions.end || positions.end > move.axes[axis].extent) {
    refuse("positions ", positions.begin, " to ", positions.end, " of axis ", axis,
           " lie outside move ", move);
  }
  Move part = move;
  Axis& cut = part.axes[axis];
  part.src_offset += positions.begin * cut.src_stride;
  part.dst_offset += positions.begin * cut.dst_stride;
  cut.padding = std::clamp(positions.end - cut.valid(), Index{0}, positions.size());
  cut.extent = positions.size();
  return part;
}

Range source_bytes(const Problem& problem) {
  return in_bytes(footprint(problem.moves, problem.src_dtype.width(), 0).source, problem.src_dtype);
}

Range destination_bytes(const Problem& problem) {
  return in_bytes(footprint(problem.moves, 0, problem.dst_dtype.width()).destination,
                  problem.dst_dtype);
}

std::string to_string(const Move& move) {
  std::string text =
      concat(column(move, &Axis::extent), ", source strides ", column(move, &Axis::src_stride),
             ", destination strides ", column(move, &Axis::dst_stride));
  if (move.has_padding()) text += concat(", padding ", column(move, &Axis::padding));
  return text;
}

}  // namespace reaxis
