#include "core/through_buffer.hpp"

#include <algorithm>

#include "core/integer.hpp"

namespace reaxis {

BufferedProblem through_buffer(const Problem& problem) {
  BufferedProblem parts{problem, problem, 0};
  parts.gather.dst_dtype = problem.src_dtype;
  parts.gather.dst_device = problem.src_device;
  const Index units_per_byte = problem.src_dtype.is_nibble() ? 2 : 1;

  for (std::size_t m = 0; m < problem.moves.size(); ++m) {
    Move& gather = parts.gather.moves[m];
    Move& scatter = parts.scatter.moves[m];
    std::stable_sort(scatter.axes.begin(), scatter.axes.end(), [](const Axis& a, const Axis& b) {
      return magnitude(a.src_stride) < magnitude(b.src_stride);
    });
    gather.dst_offset = scatter.src_offset = parts.bytes * units_per_byte;
    Index size = problem.src_dtype.width();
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

}  // namespace reaxis
