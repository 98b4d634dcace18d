#include "cuda/runtime.hpp"

#include <algorithm>
#include <atomic>

#include "core/fail.hpp"
#include "reaxis/cuda.hpp"

namespace reaxis::cuda {
namespace {

constexpr const char* kNotBuilt =
    "this build of reaxis has no CUDA support; build it again with nvcc on the PATH";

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
  if (runtime == nullptr) fail(ErrorCode::unsupported, kNotBuilt);
  return *runtime;
}

DeviceScope::DeviceScope(Runtime& runtime, Device device) : runtime_(runtime) {
  if (const Machine& machine = runtime.machine(); !machine.can_use(device.index)) {
    fail(ErrorCode::device, "cannot use ", device, ": ", machine.obstacle(device.index));
  }
  previous_ = runtime.current_context();
  runtime.select_device(device.index);
}

DeviceScope::~DeviceScope() {
  // The work is queued or has failed by now.
  while_unwinding([&] {
    if (runtime_.current_context() != previous_) runtime_.set_context(previous_);
  });
}

bool is_built() { return native_runtime() != nullptr; }

int device_count() {
  Runtime* runtime = find_runtime();
  return runtime == nullptr ? 0 : runtime->machine().usable_count();
}

std::string why_unusable(int device) {
  Runtime* runtime = find_runtime();
  return runtime == nullptr ? kNotBuilt : runtime->machine().obstacle(device);
}

}  // namespace reaxis::cuda
