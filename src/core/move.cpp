#include "reaxis/move.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/integer.hpp"

namespace reaxis {
namespace {

// Grows a range to hold `count` copies of itself, `stride` apart.
Range repeat(Range range, Index count, Index stride) {
  if (count == 0 || range.empty()) return {};
  (stride < 0 ? range.begin : range.end) += (count - 1) * stride;
  return range;
}

template <class RangeOf>
Range bytes_of_all(const Problem& problem, DType dtype, RangeOf range_of) {
  Range all;
  for (const Move& move : problem.moves) {
    const Range range = range_of(move, dtype.width());
    if (range.empty()) continue;
    all =
        all.empty() ? range : Range{std::min(all.begin, range.begin), std::max(all.end, range.end)};
  }
  return dtype.is_nibble() ? Range{floor_div(all.begin, 2), floor_div(all.end + 1, 2)} : all;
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

Range source_range(const Move& move, Index width) {
  if (move.element_count() == 0) return {};
  Range range{move.src_offset, move.src_offset + width};
  for (const Axis& axis : move.axes) range = repeat(range, axis.valid(), axis.src_stride);
  return range;
}

Range destination_range(const Move& move, Index width) {
  if (move.element_count() == 0) return {};
  Range range{move.dst_offset, move.dst_offset + width};
  for (const Axis& axis : move.axes) range = repeat(range, axis.extent, axis.dst_stride);
  return range;
}

Range source_bytes(const Problem& problem) {
  return bytes_of_all(problem, problem.src_type, source_range);
}

Range destination_bytes(const Problem& problem) {
  return bytes_of_all(problem, problem.dst_type, destination_range);
}

BufferedProblem through_buffer(const Problem& problem) {
  BufferedProblem parts{problem, problem, 0};
  parts.gather.dst_type = problem.src_type;
  parts.gather.dst_device = problem.src_device;
  const Index units_per_byte = problem.src_type.is_nibble() ? 2 : 1;

  for (std::size_t m = 0; m < problem.moves.size(); ++m) {
    Move& gather = parts.gather.moves[m];
    Move& scatter = parts.scatter.moves[m];
    std::stable_sort(scatter.axes.begin(), scatter.axes.end(), [](const Axis& a, const Axis& b) {
      return magnitude(a.src_stride) < magnitude(b.src_stride);
    });
    gather.dst_offset = scatter.src_offset = parts.bytes * units_per_byte;
    Index size = problem.src_type.width();
    for (int i = 0; i < scatter.axes.size(); ++i) {
      Axis& axis = scatter.axes[i];
      const bool broadcast = axis.src_stride == 0;
      const Index kept = broadcast ? std::min(axis.valid(), Index{1}) : axis.valid();
      gather.axes[i] = {kept, axis.src_stride, size};
      axis.src_stride = broadcast ? 0 : size;
      size *= kept;
    }
    parts.bytes += ceil_div(size, units_per_byte);
  }
  return parts;
}

std::string to_string(const Move& move) {
  std::string text =
      concat(column(move, &Axis::extent), ", source strides ", column(move, &Axis::src_stride),
             ", destination strides ", column(move, &Axis::dst_stride));
  if (move.has_padding()) text += concat(", padding ", column(move, &Axis::padding));
  return text;
}

}  // namespace reaxis
