// Cutting moves into slabs: boxes that fit a buffer, and are long in both source and destination.
#pragma once

#include <limits>
#include <vector>

#include "core/function_ref.hpp"
#include "reaxis/move.hpp"

namespace reaxis::pipeline {

using Moves = std::vector<Move>;

/// Sorts simplified moves into families. A family begins with its largest move, and the others use
/// only axes of that one, as the ragged edges of a blocked layout do. Such moves interleave in
/// memory, so they have to be cut together.
[[nodiscard]] std::vector<Moves> families(const Moves& moves);

/// When a slab need not grow further. All sizes count the units of the moves' strides.
struct SlabGoal {
  Index src_width = 1;
  Index dst_width = 1;
  /// A slab of this size is large enough, provided that both its sides have runs of `long_run`.
  Index ample_size = 0;
  Index long_run = 0;
  /// Beyond this, the destination's runs grow first.
  Index ample_source_run = std::numeric_limits<Index>::max();
  /// If not empty: for each axis, what the box's extent must be a multiple of, as in chunked files.
  std::vector<Index> grain{};
};

/// A family cut into equal boxes, numbered in the destination's order.
class Slabs {
 public:
  using Fits = FunctionRef<bool(const Moves& slab)>;

  /// Grows the box from one grain, always on the side with the shorter runs, while it `fits`.
  /// Only the first and the fullest slab are tried.
  Slabs(Moves family, const SlabGoal& goal, Fits fits);

  [[nodiscard]] Index count() const;
  [[nodiscard]] Moves operator[](Index slab) const;
  /// The box's extent along an axis of the family's first move.
  [[nodiscard]] Index extent(int axis) const { return box_[axis]; }

 private:
  using Extents = PerAxis<Index, kMaxMoveRank>;

  /// The length of a side's runs, and the axis that would lengthen them, or -1.
  struct Run {
    Index length;
    int next_axis;
  };

  [[nodiscard]] const Axes& axes() const { return family_.front().axes; }
  [[nodiscard]] Run run(Index Axis::*stride, Index width) const;
  [[nodiscard]] bool is_ample(const SlabGoal& goal) const;
  [[nodiscard]] Moves box_at(const Extents& corner) const;
  bool try_extent(int axis, Index extent, Fits fits);
  void grow(const SlabGoal& goal, Index (*larger)(Index), Fits fits);

  Moves family_;
  Extents grain_;
  Extents box_;
};

}  // namespace reaxis::pipeline
