// The few CUDA calls that reaxis makes. All the logic above them also runs on the emulator.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include "cuda/machine.hpp"
#include "reaxis/view.hpp"

// Not public, but exported from a library that is built with the Python module, which calls it.
#ifdef REAXIS_EXPORT_FOR_PYTHON
#define REAXIS_PYTHON_API REAXIS_API
#else
#define REAXIS_PYTHON_API
#endif

namespace reaxis::cuda {

struct Launch {
  /// The index in `AllKernels`.
  int kernel;
  /// Copied before `Runtime::launch` returns.
  const void* parameters;
  Index parameter_bytes;
  Index blocks;
  Index shared_bytes;
};

/// Over 100 microseconds on PCIe 5, which hides a launch and a synchronisation.
inline constexpr Index kSlotBytes = Index{8} << 20;

/// What transfers between the host and one GPU go through.
struct Staging {
  struct Slot {
    std::byte* pinned = nullptr;
    std::byte* on_device = nullptr;
    void* stream = nullptr;
  };
  int device = 0;
  Slot slots[2];
};

/// Streams are `cudaStream_t` values of the selected device. A failure throws `Error`.
class REAXIS_PYTHON_API Runtime {
 public:
  explicit Runtime(Index slot_bytes) : slot_bytes_(slot_bytes) {}
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  virtual ~Runtime() = default;

  /// Asking makes no context.
  [[nodiscard]] virtual const Machine& machine() = 0;

  /// For the calling thread. It makes a context on a device that has none, which takes much memory.
  virtual void select_device(int device) = 0;
  /// The calling thread's, which all CUDA libraries of the process share; null if it has none.
  [[nodiscard]] virtual void* current_context() = 0;
  virtual void set_context(void* context) = 0;

  virtual void launch(const Launch& launch, void* stream) = 0;
  /// In any direction. A source that is not pinned may be reused once this returns.
  virtual void copy(void* to, const void* from, Index bytes, void* stream) = 0;
  virtual void zero(std::byte* memory, Index bytes, void* stream) = 0;
  virtual void synchronize(void* stream) = 0;
  /// Whether the stream records into a CUDA graph rather than runs.
  [[nodiscard]] virtual bool is_capturing(void* stream) = 0;

  /// Device memory for the work that is queued on `stream` between the two calls.
  [[nodiscard]] virtual std::byte* allocate(Index bytes, void* stream) = 0;
  virtual void release(std::byte* memory, void* stream) = 0;

  [[nodiscard]] virtual void* make_event() = 0;
  virtual void destroy_event(void* event) = 0;
  virtual void record_event(void* event, void* stream) = 0;
  /// Waits for `end`.
  [[nodiscard]] virtual double seconds_between(void* start, void* end) = 0;

  [[nodiscard]] Index slot_bytes() const { return slot_bytes_; }

  /// For the selected device. Pinning memory takes milliseconds, so what is returned is kept.
  [[nodiscard]] Staging borrow_staging(int device);
  void return_staging(const Staging& staging);

 protected:
  /// Two buffers of `slot_bytes()`, and a stream that does not wait for the default one.
  [[nodiscard]] virtual Staging::Slot make_slot() = 0;
  virtual void destroy_slot(const Staging::Slot& slot) noexcept = 0;

 private:
  Index slot_bytes_;
  std::mutex mutex_;
  std::vector<Staging> idle_staging_;
};

/// CUDA's own; null in a build without CUDA.
[[nodiscard]] Runtime* native_runtime();

/// Sends all later GPU work of the process to `runtime`, or with null to the native one again.
/// Returns the previous substitute.
Runtime* substitute_runtime(Runtime* runtime);

/// The substitute, or else the native runtime. Throws if there is neither.
[[nodiscard]] REAXIS_PYTHON_API Runtime& active_runtime();

/// Selects a device, or says why it cannot be used. At the end the thread has its context again, or
/// none if it had none: going back by number would make one on device 0.
class REAXIS_PYTHON_API DeviceScope {
 public:
  DeviceScope(Runtime& runtime, Device device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  Runtime& runtime_;
  void* previous_;
};

/// Runs a clean-up whose failure must not replace the error that is on its way out.
template <class CleanUp>
void while_unwinding(const CleanUp& clean_up) noexcept {
  try {
    clean_up();
  } catch (...) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace reaxis::cuda
