#pragma once

namespace reaxis::cuda {

/// The `__global__` function of an entry of `AllKernels`, as `cudaLaunchKernel` takes it.
const void* entry_point(int kernel);

}  // namespace reaxis::cuda
