// GPU memory goes through the ordinary calls, in views on `Device::cuda(index)`. This header needs
// no CUDA toolkit.
#pragma once

#include <string>

#include "reaxis/export.h"

namespace reaxis::cuda {

/// Whether this build has the CUDA kernels. Any build can make and print a plan for a GPU.
[[nodiscard]] REAXIS_API bool is_built();

/// The GPUs that this build can use: 0 without the kernels, a driver or a device.
[[nodiscard]] REAXIS_API int device_count();

/// Why this build cannot use a GPU, such as a driver that is too old; empty if it can.
[[nodiscard]] REAXIS_API std::string why_unusable(int device = 0);

}  // namespace reaxis::cuda
