#include "cpu/peeling.hpp"

#include "cpu/kernels/pump.hpp"

namespace reaxis::cpu {
namespace {

// The strip costs an extra line or two for each row, so rows have to be long.
constexpr Index kMinRowBytes = 4096;

// Cuts the strip off the first move, if its rows on this side all start alike.
void peel(Problem& problem, Index Axis::*stride, Index offset, Index width) {
  const Move move = problem.moves[0];
  int fastest = -1;
  for (int i = 0; i < move.axes.size(); ++i) {
    if (move.axes[i].*stride == width) {
      fastest = i;
    } else if (move.axes[i].*stride % kLineBytes != 0) {
      return;
    }
  }
  const Index strip_bytes = -(kMallocOffset + offset) & (kLineBytes - 1);
  if (fastest < 0 || strip_bytes == 0 || strip_bytes % width != 0) return;
  const Axis& axis = move.axes[fastest];
  // Where the last axis stays, tiles hold whole rows.
  if (axis.extent * width < kMinRowBytes || axis.src_stride == axis.dst_stride) return;
  problem.moves[0] = restrict_axis(move, fastest, {strip_bytes / width, axis.extent});
  problem.moves.push_back(restrict_axis(move, fastest, {0, strip_bytes / width}));
}

}  // namespace

std::optional<Problem> peel_for_malloc(const Problem& problem) {
  if (problem.moves.size() > 1) return std::nullopt;
  Problem peeled = problem;
  peel(peeled, &Axis::dst_stride, problem.moves[0].dst_offset, problem.dst_dtype.width());
  peel(peeled, &Axis::src_stride, peeled.moves[0].src_offset, problem.src_dtype.width());
  return peeled.moves.size() > 1 ? std::optional(simplify(peeled)) : std::nullopt;
}

}  // namespace reaxis::cpu
