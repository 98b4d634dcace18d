#pragma once

#include <functional>

#include "reaxis/plan.hpp"
#include "reaxis/view.hpp"

namespace reaxis::python {

/// What an array function does, apart from its arrays. Immutable, and valid for any shape: it
/// checks for itself whatever depends on shapes and strides.
class OldOperation {
 public:
  /// Moves the data. It needs no GIL, and must not outlive its operation.
  using Step = std::function<void(const View& src, const View& dst, const Options& options)>;

  virtual ~OldOperation() = default;

  [[nodiscard]] virtual Dims result_shape(const TensorDesc& src, DType dtype) const = 0;

  /// The step for all views of this geometry.
  [[nodiscard]] virtual Step prepare(const TensorDesc& src, const TensorDesc& dst) const = 0;
};

}  // namespace reaxis::python
