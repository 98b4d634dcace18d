#pragma once

#include <string>
#include <vector>

#include "reaxis/convert.hpp"
#include "support/random_problems.hpp"

namespace reaxis::test {

/// A tensor in a made-up layout, which works out its addresses without the library's help.
struct StoredTensor {
  struct Digit {
    int axis;
    Index extent;
    /// Logical positions per step.
    Index weight;
  };

  std::string tag;
  /// One for each axis of `tensor`.
  std::vector<Digit> digits;
  TensorDesc tensor;

  [[nodiscard]] Index offset_of(const Dims& logical_index) const;
};

struct RandomConversion {
  Dims logical;
  StoredTensor src;
  StoredTensor dst;

  /// Up to four axes in any order, up to three blocks a side, and strides with gaps and reversals.
  RandomConversion(RandomProblems& random, DType dtype);

  [[nodiscard]] Problem lower() const;
};

}  // namespace reaxis::test
