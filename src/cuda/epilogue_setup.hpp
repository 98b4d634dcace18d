#pragma once

#include "core/function_ref.hpp"
#include "cuda/launcher.hpp"

namespace reaxis::cuda {

/// Lends `launch` the `Epilogue` of a call. `aligned` says that every element of both operands lies
/// on a multiple of its width.
void with_epilogue(const Call& call, DType src, DType dst, const Arithmetic& arithmetic,
                   bool aligned, FunctionRef<void(const Call&)> launch);

}  // namespace reaxis::cuda
