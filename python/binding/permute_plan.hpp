#pragma once

#include "reaxis/plan.hpp"

namespace reaxis::python {

/// A plan with the tensors that it was made for, since Python callers pass arrays, not pointers.
struct PermutePlan {
  Plan plan;
  TensorDesc src;
  TensorDesc dst;
};

/// Whether a plan made for `planned` can run on `actual`. Strides that are never stepped over may
/// differ.
inline bool same_geometry(const TensorDesc& planned, const TensorDesc& actual) {
  if (planned.shape != actual.shape) return false;
  bool same = true;
  for (int axis = 0; axis < planned.rank(); ++axis) {
    if (planned.shape[axis] == 0) return true;
    same &= planned.shape[axis] == 1 || planned.strides[axis] == actual.strides[axis];
  }
  return same;
}

}  // namespace reaxis::python
