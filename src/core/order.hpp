// Orders of axes in memory. An order lists the numbers of the axes, fastest first.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "reaxis/view.hpp"

namespace reaxis {

/// 0, 1, ..., rank - 1
inline Dims identity_order(int rank) {
  Dims order;
  for (int axis = 0; axis < rank; ++axis) order.push_back(axis);
  return order;
}

inline Dims reversed(Dims dims) {
  std::reverse(dims.begin(), dims.end());
  return dims;
}

/// The axes from the smallest stride to the largest; of equal strides, the later axis first.
inline Dims fastest_first(const Dims& strides) {
  Dims order = identity_order(strides.size());
  const auto key = [&](Index axis) {
    // The stride of an axis of extent 1 may be any number, so it cannot be negated as it is.
    const auto bits = static_cast<std::uint64_t>(strides[axis]);
    return std::pair(strides[axis] < 0 ? 0 - bits : bits, -axis);
  };
  std::sort(order.begin(), order.end(), [&](Index a, Index b) { return key(a) < key(b); });
  return order;
}

/// The strides of a dense tensor whose axes lie in memory in `order`.
inline Dims packed_strides(const Dims& shape, const Dims& order, Index width) {
  Dims strides = shape;
  Index stride = width;
  for (const Index axis : order) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

/// Whether a tensor is dense in some order of its axes.
inline bool fills_its_memory(const TensorDesc& tensor) {
  if (tensor.is_dense()) return true;
  Index stride = tensor.dtype.width();
  for (const Index axis : fastest_first(tensor.strides)) {
    if (tensor.shape[axis] != 1 && tensor.strides[axis] != stride) return false;
    stride *= tensor.shape[axis];
  }
  return true;
}

/// The elements of a tile that lie side by side in such a tensor.
inline Index contiguous_elements(const Dims& tile, const Dims& shape, const Dims& order) {
  Index elements = 1;
  for (const Index axis : order) {
    elements *= tile[axis];
    if (tile[axis] != shape[axis]) break;
  }
  return elements;
}

}  // namespace reaxis
