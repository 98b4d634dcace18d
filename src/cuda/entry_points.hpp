#pragma once

namespace reaxis::cuda {

/// The `__global__` function of an entry of `AllKernels`, as `cudaLaunchKernel` takes it.
const void* entry_point(int kernel);

/// The least compute capability that the kernels were compiled for: 80 for sm_80.
int oldest_architecture();

}  // namespace reaxis::cuda
