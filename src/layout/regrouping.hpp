// Patterns and layouts without their extents, for callers whose shapes are symbols: the tracers of
// PyTorch and JAX.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "reaxis/convert.hpp"

namespace reaxis::detail {

/// Each axis of two tensors as a product of factors, slowest first.
struct Regrouping {
  struct Factor {
    /// Empty unless a pattern names it.
    std::string name;
    /// Empty if it depends on the shape, or on a size that is given by name.
    std::optional<Index> extent;
  };
  using Groups = std::vector<std::vector<int>>;

  std::vector<Factor> factors;
  Groups from;
  /// Along a factor that is only here, the source is repeated.
  Groups to;
};

/// From the logical tensor to the source's storage, and to the result's. Of the shapes, only the
/// ranks and the source's C0 are read. Empty for a layout that is more than a regrouping.
[[nodiscard]] std::optional<std::pair<Regrouping, Regrouping>> regroupings_of(
    const Dims& src_shape, const Conversion& conversion, DType dst_dtype);

}  // namespace reaxis::detail
