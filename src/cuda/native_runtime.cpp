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

class NativeRuntime final : public Runtime {
 public:
  NativeRuntime() : Runtime(kSlotBytes) {}

  int device_count() override {
    int count = 0;
    if (cudaGetDeviceCount(&count) == cudaSuccess) return count;
    static_cast<void>(cudaGetLastError());
    return 0;
  }

  int select_device(int device) override {
    int previous = 0;
    check(cudaGetDevice(&previous), "find a GPU and a driver for it");
    if (previous != device) check(cudaSetDevice(device), "use cuda:", device);
    return previous;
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
