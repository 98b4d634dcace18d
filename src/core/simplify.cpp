#include "core/simplify.hpp"

#include "core/integer.hpp"

namespace reaxis {

void drop_unit_axes(Move& move) {
  int kept = 0;
  for (const Axis& axis : move.axes) {
    if (axis.extent != 1) {
      move.axes[kept++] = axis;
    } else if (axis.padding != 0) {
      move.axes[kept++] = {1, 0, 0, 1};
    }
  }
  move.axes.resize(kept);
}

void make_destination_ascend(Move& move) {
  for (Axis& axis : move.axes) {
    if (axis.dst_stride >= 0 || axis.padding != 0) continue;
    move.src_offset += (axis.extent - 1) * axis.src_stride;
    move.dst_offset += (axis.extent - 1) * axis.dst_stride;
    axis.src_stride = -axis.src_stride;
    axis.dst_stride = -axis.dst_stride;
  }
}

void sort_by_destination(Move& move) {
  // An insertion sort: destinations are usually in order already.
  Axes& axes = move.axes;
  for (int i = 1; i < axes.size(); ++i) {
    for (int j = i; j > 0 && magnitude(axes[j - 1].dst_stride) < magnitude(axes[j].dst_stride);
         --j) {
      std::swap(axes[j - 1], axes[j]);
    }
  }
}

void merge_neighbours(Move& move) {
  Axes& axes = move.axes;
  int kept = 0;
  for (const Axis& inner : axes) {
    if (kept > 0) {
      Axis& outer = axes[kept - 1];
      if (inner.padding == 0 && outer.src_stride == inner.extent * inner.src_stride &&
          outer.dst_stride == inner.extent * inner.dst_stride) {
        outer = {outer.extent * inner.extent, inner.src_stride, inner.dst_stride,
                 outer.padding * inner.extent};
        continue;
      }
    }
    axes[kept++] = inner;
  }
  axes.resize(kept);
}

[[gnu::flatten]] void simplify_in_place(Move& move) {
  drop_unit_axes(move);
  make_destination_ascend(move);
  sort_by_destination(move);
  merge_neighbours(move);
}

Move simplify(const Move& move) {
  if (move.element_count() == 0) return {0, 0, {Axis(0, 0, 0)}};
  Move simple = move;
  simplify_in_place(simple);
  return simple;
}

Problem simplify(const Problem& problem) {
  Problem simple{{}, problem.src_dtype, problem.dst_dtype, problem.src_device, problem.dst_device};
  if (problem.dst_dtype.width() == 0) return simple;
  simple.moves.reserve(problem.moves.size());
  for (const Move& move : problem.moves) {
    if (move.element_count() != 0) simple.moves.push_back(simplify(move));
  }
  return simple;
}

}  // namespace reaxis
