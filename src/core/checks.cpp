#include "core/checks.hpp"

#include "core/overlap.hpp"

namespace reaxis {
namespace {

bool within_limit(Index offset) { return offset > -kMaxOffset && offset < kMaxOffset; }

void check_move(const Move& move, Index src_width, Index dst_width) {
  bool empty = false;
  for (const Axis& axis : move.axes) {
    if (axis.extent < 0 || axis.padding < 0 || axis.padding > axis.extent) {
      refuse("a move has an axis of extent ", axis.extent, " and padding ", axis.padding);
    }
    empty |= axis.extent == 0;
  }
  if (empty) return;

  bool fits = within_limit(move.src_offset) && within_limit(move.dst_offset);
  Index size = std::max({src_width, dst_width, Index{1}});
  Index src_reach = src_width;
  Index dst_reach = dst_width;
  for (const Axis& axis : move.axes) {
    fits = fits && !__builtin_mul_overflow(size, axis.extent, &size) && size < kMaxOffset &&
           extend_reach(src_reach, axis.extent, axis.src_stride) &&
           extend_reach(dst_reach, axis.extent, axis.dst_stride);
  }
  if (!fits) refuse("move ", move, " is too large: its offsets overflow the limit of 2^60");
  if (dst_width > 0 && destination_overlap(move.axes, dst_width) != Overlap::none) {
    refuse("the destination of move ", move, " overlaps itself");
  }
}

}  // namespace

void check_problem(const Problem& problem) {
  check_dtype(problem.src_dtype);
  check_dtype(problem.dst_dtype);
  for (const Move& move : problem.moves) {
    check_move(move, problem.src_dtype.width(), problem.dst_dtype.width());
  }
}

}  // namespace reaxis
