#include "cuda/runtime.hpp"

#include <algorithm>
#include <atomic>

#include "core/fail.hpp"
#include "reaxis/cuda.hpp"

namespace reaxis::cuda {
namespace {

std::atomic<Runtime*> substitute{nullptr};

Runtime* find_runtime() {
  Runtime* runtime = substitute.load(std::memory_order_acquire);
  return runtime != nullptr ? runtime : native_runtime();
}

}  // namespace

Staging Runtime::borrow_staging(int device) {
  {
    const std::lock_guard lock(mutex_);
    const auto idle = std::find_if(idle_staging_.begin(), idle_staging_.end(),
                                   [&](const Staging& kept) { return kept.device == device; });
    if (idle != idle_staging_.end()) {
      const Staging staging = *idle;
      idle_staging_.erase(idle);
      return staging;
    }
  }
  const Staging::Slot first = make_slot();
  try {
    return {device, {first, make_slot()}};
  } catch (...) {
    destroy_slot(first);
    throw;
  }
}

void Runtime::return_staging(const Staging& staging) {
  const std::lock_guard lock(mutex_);
  idle_staging_.push_back(staging);
}

Runtime* substitute_runtime(Runtime* runtime) { return substitute.exchange(runtime); }

Runtime& active_runtime() {
  Runtime* runtime = find_runtime();
  if (runtime == nullptr) {
    fail(ErrorCode::unsupported,
         "this build of reaxis has no CUDA support; build it again with nvcc on the PATH");
  }
  return *runtime;
}

DeviceScope::DeviceScope(Runtime& runtime, Device device)
    : runtime_(runtime), device_(device.index), previous_(runtime.select_device(device.index)) {}

DeviceScope::~DeviceScope() {
  // The work is queued or has failed by now, and the device was selectable a moment ago.
  if (previous_ != device_) while_unwinding([&] { runtime_.select_device(previous_); });
}

bool is_built() { return native_runtime() != nullptr; }

int device_count() {
  Runtime* runtime = find_runtime();
  return runtime == nullptr ? 0 : runtime->device_count();
}

}  // namespace reaxis::cuda
