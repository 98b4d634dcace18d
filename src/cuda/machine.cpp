#include "cuda/machine.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace reaxis::cuda {
namespace {

// From here on, a kernel's parameters may pass 4 KiB.
constexpr int kOldestDriver = 12010;

// A runtime works with any driver of its major version.
int needed_driver(const Machine& machine) {
  return std::max(kOldestDriver, machine.runtime_version / 1000 * 1000);
}

std::string version_text(int version) { return concat(version / 1000, ".", version % 1000 / 10); }

}  // namespace

bool Machine::can_use(int device) const {
  return driver_version >= needed_driver(*this) && device >= 0 && device < std::ssize(gpus) &&
         gpus[device].architecture >= oldest_architecture;
}

int Machine::usable_count() const {
  int count = 0;
  for (int device = 0; device < std::ssize(gpus); ++device) count += can_use(device) ? 1 : 0;
  return count;
}

std::string Machine::obstacle(int device) const {
  if (can_use(device)) return "";
  if (driver_version == 0) return "CUDA cannot find a GPU driver";
  if (driver_version < needed_driver(*this)) {
    return concat("the driver is for CUDA ", version_text(driver_version),
                  ", and this build of reaxis needs one for ", version_text(needed_driver(*this)),
                  " or later");
  }
  if (!failure.empty()) return concat("CUDA cannot find a GPU: ", failure);
  if (device < 0 || device >= std::ssize(gpus)) {
    return concat("CUDA finds ", gpus.size(), gpus.size() == 1 ? " GPU" : " GPUs");
  }
  return concat("it is an sm_", gpus[device].architecture, ", and this build has kernels from sm_",
                oldest_architecture,
                " on; build reaxis with CMAKE_CUDA_ARCHITECTURES=", gpus[device].architecture);
}

}  // namespace reaxis::cuda
