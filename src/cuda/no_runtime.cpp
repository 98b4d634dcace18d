// Takes the place of native_runtime.cpp and the kernels in a build without CUDA.
#include "cuda/runtime.hpp"

namespace reaxis::cuda {

Runtime* native_runtime() { return nullptr; }

}  // namespace reaxis::cuda
