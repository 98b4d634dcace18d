#include "acl/region.hpp"

#include <algorithm>

namespace reaxis::acl {

Region Region::sliced(int axis, Index start, Index count, Index step) const {
  Region part = *this;
  part.shape[axis] = count;
  if (count > 0) part.offset += start * strides[axis];
  if (count > 1) part.strides[axis] *= step;
  return part;
}

Region Region::with_axis(int axis, Index extent) const {
  Region more = *this;
  more.shape.push_back(extent);
  more.strides.push_back(0);
  for (Dims* dims : {&more.shape, &more.strides}) {
    std::rotate(dims->begin() + axis, dims->end() - 1, dims->end());
  }
  return more;
}

Region Region::without_axis(int axis) const {
  Region fewer = *this;
  for (Dims* dims : {&fewer.shape, &fewer.strides}) {
    std::rotate(dims->begin() + axis, dims->begin() + axis + 1, dims->end());
    dims->pop_back();
  }
  return fewer;
}

Region Region::split(int axis, const Dims& extents) const {
  Region parts = without_axis(axis);
  Index stride = strides[axis];
  for (int i = extents.size() - 1; i >= 0; --i) {
    parts = parts.with_axis(axis, extents[i]);
    parts.strides[axis] = stride;
    stride *= extents[i];
  }
  return parts;
}

Region Region::broadcast(const Dims& extents) const {
  Region spread = *this;
  while (spread.rank() < extents.size()) spread = spread.with_axis(0);
  for (int axis = 0; axis < extents.size(); ++axis) {
    if (spread.shape[axis] != 1) continue;
    spread.shape[axis] = extents[axis];
    spread.strides[axis] = 0;
  }
  return spread;
}

Region Region::reshaped(const Dims& extents) const {
  Region same = *this;
  same.shape = extents;
  same.strides = dense_strides(extents, dtype);
  return same;
}

}  // namespace reaxis::acl
