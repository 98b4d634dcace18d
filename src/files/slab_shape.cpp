#include "core/fail.hpp"
#include "pipeline/slabs.hpp"
#include "reaxis/files.hpp"

namespace reaxis {

Dims slab_shape(const Move& move, const Dims& grain, Index max_elements, Index ample_source_run) {
  if (grain.size() != move.axes.size()) {
    refuse("grain ", grain, " must have an entry for each axis of move ", move);
  }
  // Slabs tell axes apart by their strides, which one of extent 1 may share with another.
  Move longer;
  pipeline::SlabGoal goal{.ample_size = max_elements, .ample_source_run = ample_source_run};
  for (int i = 0; i < grain.size(); ++i) {
    if (grain[i] < 1) refuse("grain ", grain, " must be positive");
    if (move.axes[i].extent < 2) continue;
    longer.axes.push_back(move.axes[i]);
    goal.grain.push_back(grain[i]);
  }
  const pipeline::Slabs slabs({longer}, goal, [&](const pipeline::Moves& slab) {
    return slab.front().element_count() <= max_elements;
  });
  Dims shape;
  int next = 0;
  for (const Axis& axis : move.axes) shape.push_back(axis.extent < 2 ? 1 : slabs.extent(next++));
  return shape;
}

}  // namespace reaxis
