#include <cuda.h>
#include <cuda_runtime_api.h>

#include "core/fail.hpp"
#include "cuda/device/words.hpp"
#include "cuda/entry_points.hpp"
#include "cuda/runtime.hpp"

namespace reaxis::cuda {
namespace {

template <class... Parts>
void check(cudaError_t status, const Parts&... action) {
  if (status == cudaSuccess) return;
  static_cast<void>(cudaGetLastError());  // so that it is reported only once
  fail(status == cudaErrorMemoryAllocation ? ErrorCode::out_of_memory : ErrorCode::device,
       "CUDA cannot ", action..., ": ", cudaGetErrorString(status), " (", cudaGetErrorName(status),
       ")");
}

cudaStream_t stream_of(void* stream) { return static_cast<cudaStream_t>(stream); }
cudaEvent_t event_of(void* event) { return static_cast<cudaEvent_t>(event); }

Machine survey() {
  Machine machine;
  machine.runtime_version = CUDART_VERSION;
  machine.oldest_architecture = oldest_architecture();
  int count = 0;
  cudaError_t status = cudaDriverGetVersion(&machine.driver_version);
  if (status == cudaSuccess) status = cudaGetDeviceCount(&count);
  for (int device = 0; device < count && status == cudaSuccess; ++device) {
    const auto attribute = [&](cudaDeviceAttr which) {
      int value = 0;
      if (status == cudaSuccess) status = cudaDeviceGetAttribute(&value, which, device);
      return value;
    };
    machine.gpus.push_back({10 * attribute(cudaDevAttrComputeCapabilityMajor) +
                                attribute(cudaDevAttrComputeCapabilityMinor),
                            attribute(cudaDevAttrL2CacheSize)});
  }
  if (status != cudaSuccess) {
    static_cast<void>(cudaGetLastError());
    machine.failure = concat(cudaGetErrorString(status), " (", cudaGetErrorName(status), ")");
    machine.gpus.clear();
  }
  return machine;
}

// The runtime has no calls for contexts, and linking the driver would make the library need one.
template <class Function>
Function* driver_function(const char* name) {
  void* address = nullptr;
#if CUDART_VERSION >= 13000
  check(cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableDefault), "find ", name);
#else
  check(cudaGetDriverEntryPoint(name, &address, cudaEnableDefault), "find ", name);
#endif
  if (address == nullptr) fail(ErrorCode::device, "the CUDA driver has no ", name);
  return reinterpret_cast<Function*>(address);
}

void check_driver(CUresult status, const char* action) {
  if (status == CUDA_SUCCESS) return;
  fail(ErrorCode::device, "CUDA cannot ", action, ": driver error ", static_cast<int>(status));
}

class NativeRuntime final : public Runtime {
 public:
  NativeRuntime() : Runtime(kSlotBytes) {}

  const Machine& machine() override {
    static const auto* const found = new Machine(survey());
    return *found;
  }

  void select_device(int device) override {
    int selected = 0;
    check(cudaGetDevice(&selected), "tell the current GPU");
    // A context that the caller made on this device is kept.
    if (selected == device && current_context() != nullptr) return;
    check(cudaSetDevice(device), "use cuda:", device);
  }

  void* current_context() override {
    static auto* const get = driver_function<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
    CUcontext context = nullptr;
    check_driver(get(&context), "tell the current context");
    return context;
  }

  void set_context(void* context) override {
    static auto* const set = driver_function<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
    check_driver(set(static_cast<CUcontext>(context)), "restore the caller's context");
  }

  void launch(const Launch& launch, void* stream) override {
    void* arguments[] = {const_cast<void*>(launch.parameters)};
    check(cudaLaunchKernel(entry_point(launch.kernel), dim3(static_cast<unsigned>(launch.blocks)),
                           dim3(kBlockThreads), arguments, launch.shared_bytes, stream_of(stream)),
          "launch a kernel of ", launch.blocks, " blocks");
  }

  void copy(void* to, const void* from, Index bytes, void* stream) override {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_of(stream)), "copy ", bytes,
          " bytes");
  }

  void zero(std::byte* memory, Index bytes, void* stream) override {
    check(cudaMemsetAsync(memory, 0, bytes, stream_of(stream)), "clear ", bytes, " bytes");
  }

  void synchronize(void* stream) override {
    check(cudaStreamSynchronize(stream_of(stream)), "finish the work on a stream");
  }

  bool is_capturing(void* stream) override {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    check(cudaStreamIsCapturing(stream_of(stream), &status), "query a stream");
    return status != cudaStreamCaptureStatusNone;
  }

  std::byte* allocate(Index bytes, void* stream) override {
    void* memory = nullptr;
    check(cudaMallocAsync(&memory, bytes, stream_of(stream)), "allocate ", bytes, " bytes");
    return static_cast<std::byte*>(memory);
  }

  void release(std::byte* memory, void* stream) override {
    check(cudaFreeAsync(memory, stream_of(stream)), "free a temporary");
  }

  void* make_event() override {
    cudaEvent_t event = nullptr;
    check(cudaEventCreate(&event), "create an event");
    return event;
  }

  void destroy_event(void* event) override {
    check(cudaEventDestroy(event_of(event)), "destroy an event");
  }

  void record_event(void* event, void* stream) override {
    check(cudaEventRecord(event_of(event), stream_of(stream)), "record an event");
  }

  double seconds_between(void* start, void* end) override {
    check(cudaEventSynchronize(event_of(end)), "finish the work that is being timed");
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, event_of(start), event_of(end)), "time a kernel");
    return milliseconds * 1e-3;
  }

 protected:
  Staging::Slot make_slot() override {
    Staging::Slot slot;
    try {
      void* memory = nullptr;
      check(cudaMallocHost(&memory, kSlotBytes), "pin ", kSlotBytes, " bytes for a transfer");
      slot.pinned = static_cast<std::byte*>(memory);
      check(cudaMalloc(&memory, kSlotBytes), "allocate ", kSlotBytes, " bytes for a transfer");
      slot.on_device = static_cast<std::byte*>(memory);
      cudaStream_t stream = nullptr;
      check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
      slot.stream = stream;
    } catch (...) {
      destroy_slot(slot);
      throw;
    }
    return slot;
  }

  void destroy_slot(const Staging::Slot& slot) noexcept override {
    while_unwinding([&] { check(cudaFreeHost(slot.pinned), "free pinned memory"); });
    while_unwinding([&] { check(cudaFree(slot.on_device), "free device memory"); });
    if (slot.stream == nullptr) return;
    while_unwinding([&] { check(cudaStreamDestroy(stream_of(slot.stream)), "destroy a stream"); });
  }
};

}  // namespace

Runtime* native_runtime() {
  // Never destroyed: at exit, CUDA may have shut down first.
  static auto* const runtime = new NativeRuntime;
  return runtime;
}

}  // namespace reaxis::cuda
