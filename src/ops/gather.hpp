// Operations in which each axis of the result takes positions of the same axis of the source, in a
// few regular stretches: flips, rolls and pads. Each choice of one stretch for every axis is a
// move.
#pragma once

#include "ops/kind.hpp"

namespace reaxis::ops {

/// `count` positions from `to` on, which are those of the source from `from` on, `step` apart.
struct Stretch {
  Index to;
  Index count;
  Index from;
  Index step;
  /// How many such stretches there are, and how far apart on either side.
  Index repeats = 1;
  Index period = 0;
  Index src_period = 0;
};

/// A periodic border has two ragged ends, and its whole periods each run one of two ways.
using Stretches = PerAxis<Stretch, 9>;

/// What a gather does to a source of one shape.
struct Gathering {
  /// The axes that change, as bits.
  std::uint64_t axes;
  FunctionRef<void(int axis, Stretches& stretches)> stretches;
};

/// For checked tensors, of which neither is empty.
void lower_gathering(const Gathering& gathering, const TensorDesc& src, const TensorDesc& dst,
                     AddPart add);
void run_gathering(const Gathering& gathering, const ConstView& src, const View& dst,
                   const Options& options);

}  // namespace reaxis::ops
