// The C interface's arguments, checked and turned into those of the C++ interface.
#pragma once

#include <optional>

#include "core/fail.hpp"
#include "reaxis/operation.hpp"
#include "reaxis/reaxis.h"

namespace reaxis::capi {

/// What a pointer that may not be null points to.
template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) refuse(name, " is null");
  return *pointer;
}

DType dtype_of(std::int32_t code, const char* name);
TensorDesc tensor_of(const reaxis_tensor* tensor, const char* name);
Dims axes_of(const std::int64_t* axes, int rank);
Operation operation_of(const reaxis_pattern* pattern);
Operation operation_of(const reaxis_conversion* conversion);
Options options_of(const reaxis_options* options);

/// Owns what its `Arithmetic` points to.
class Scaling {
 public:
  /// Null asks for nothing.
  Scaling(const reaxis_scaling* scaling, const TensorDesc& dst);

  [[nodiscard]] Arithmetic arithmetic() const;

 private:
  Arithmetic scalars_;
  std::optional<PerChannel> channels_;
};

}  // namespace reaxis::capi
