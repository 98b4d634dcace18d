#pragma once

#include "reaxis/contract.hpp"

namespace reaxis::test {

/// By the definition. False, with nothing done, for strides that a BLAS would refuse.
[[nodiscard]] inline bool multiply_floats(const Product& product) {
  const auto at = [](const Matrices& all, Index matrix, Index row, Index column) -> float& {
    const Index lead = all.leading_dimension();
    const Index place = all.is_transposed() ? column * lead + row : row * lead + column;
    return static_cast<float*>(all.data)[matrix * all.matrix_stride + place];
  };
  const auto& [count, rows, columns, depth, a, b, c, is_serial] = product;
  if (a.leading_dimension() < (a.is_transposed() ? rows : depth) ||
      b.leading_dimension() < (b.is_transposed() ? depth : columns) || c.row_stride < columns ||
      c.is_transposed()) {
    return false;
  }
  for (Index i = 0; i < count * rows * columns; ++i) {
    const Index matrix = i / (rows * columns);
    const Index row = i / columns % rows;
    float sum = 0;
    for (Index k = 0; k < depth; ++k) sum += at(a, matrix, row, k) * at(b, matrix, k, i % columns);
    at(c, matrix, row, i % columns) = sum;
  }
  return true;
}

}  // namespace reaxis::test
