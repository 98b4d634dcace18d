#include "ops/gather.hpp"

#include <bit>

#include "core/fail.hpp"
#include "core/overlap.hpp"
#include "plan/execute.hpp"

namespace reaxis::ops {
namespace {

// Up to here the result stays in the second-level cache from one move to the next.
constexpr Index kMaxSmallJobBytes = Index{128} << 10;
// More moves than this are each too small to gain from advancing together.
constexpr Index kMaxMovesTogether = 256;
// A list of this many takes 160 MiB.
constexpr Index kMaxListedMoves = Index{1} << 16;

// Calls `use` with `move`, once for each choice of stretches along `axes`.
void for_each_box(const Gathering& gathering, std::uint64_t axes, Move& move,
                  FunctionRef<void(const Move&)> use) {
  if (axes == 0) return use(move);
  const int place = std::countr_zero(axes);
  const Axis whole = move.axes[place];
  Stretches stretches;
  gathering.stretches(place, stretches);
  for (const Stretch& stretch : stretches) {
    move.axes[place] = {stretch.count, stretch.step * whole.src_stride, whole.dst_stride};
    if (stretch.repeats > 1) {
      move.axes.push_back({stretch.repeats, stretch.src_period * whole.src_stride,
                           stretch.period * whole.dst_stride});
    }
    move.src_offset += stretch.from * whole.src_stride;
    move.dst_offset += stretch.to * whole.dst_stride;
    for_each_box(gathering, axes & (axes - 1), move, use);
    move.src_offset -= stretch.from * whole.src_stride;
    move.dst_offset -= stretch.to * whole.dst_stride;
    if (stretch.repeats > 1) move.axes.pop_back();
  }
  move.axes[place] = whole;
}

void for_each_box(const Gathering& gathering, const TensorDesc& src, const TensorDesc& dst,
                  FunctionRef<void(const Move&)> use) {
  Move move = move_between(src, dst);
  for_each_box(gathering, gathering.axes, move, use);
}

// No more than the result has elements.
Index count_boxes(const Gathering& gathering) {
  Index count = 1;
  for (std::uint64_t axes = gathering.axes; axes != 0; axes &= axes - 1) {
    Stretches stretches;
    gathering.stretches(std::countr_zero(axes), stretches);
    count *= stretches.size();
  }
  return count;
}

bool can_run_box_by_box(const ConstView& src, const View& dst) {
  const auto span = [](const TensorDesc& tensor) {
    return source_range(move_between(tensor, tensor), tensor.dtype.width());
  };
  return src.device.is_cpu() && dst.device.is_cpu() && !src.dtype.is_nibble() &&
         !ranges_overlap(src.data, span(src), dst.data, span(dst));
}

}  // namespace

void lower_gathering(const Gathering& gathering, const TensorDesc& src, const TensorDesc& dst,
                     AddPart add) {
  if (const Index count = count_boxes(gathering); count > kMaxListedMoves) {
    fail(ErrorCode::unsupported, "changing ", std::popcount(gathering.axes), " axes at once takes ",
         count, " moves, but here the limit is ", kMaxListedMoves, "; do a few axes at a time");
  }
  for_each_box(gathering, src, dst, [&](const Move& move) { add({0, 0, {&move, 1}}); });
}

void run_gathering(const Gathering& gathering, const ConstView& src, const View& dst,
                   const Options& options) {
  const Index count = count_boxes(gathering);
  if (count == 1 || ((dst.dense_bytes() <= kMaxSmallJobBytes || count > kMaxMovesTogether) &&
                     can_run_box_by_box(src, dst))) {
    return for_each_box(gathering, src, dst,
                        [&](const Move& move) { execute_move(move, src, dst, options); });
  }
  Problem problem = problem_between(src, dst);
  problem.moves.reserve(std::min(count, kMaxListedMoves));
  lower_gathering(gathering, src, dst, [&](const Part& part) { append(problem, part); });
  execute_moves(problem.moves, src, dst, options);
}

}  // namespace reaxis::ops
