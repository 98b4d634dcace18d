// A GPU made of host memory, for tests. It runs the kernels' own code, and all that leads up to a
// launch. It says nothing about the `__global__` wrapper, nvcc's output or speed.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>

#include "core/host_buffer.hpp"
#include "cuda/emulator/counters.hpp"
#include "cuda/runtime.hpp"

namespace reaxis::cuda {

struct EmulatorOptions {
  /// Runs the last block and the last thread first.
  bool backwards = false;
  /// Counts sectors and bank conflicts, which takes several times as long.
  bool counts = false;
  /// Holds work back until its stream is synchronised, which exposes a wait that is missing.
  bool defers = false;
  /// If not 0, only this many blocks of a launch run, evenly spread from its first to its last.
  Index sampled_blocks = 0;
  /// Small, so that small transfers take several slabs.
  Index slot_bytes = 4096;
};

/// While one exists, "device" pointers are host pointers, and all GPU work of the process comes
/// here. It has two devices, and is for one thread at a time.
class REAXIS_PYTHON_API Emulator : public Runtime {
 public:
  explicit Emulator(const EmulatorOptions& options = {});
  ~Emulator() override;

  const Machine& machine() override { return hardware; }
  void select_device(int device) override;
  void* current_context() override { return context_; }
  void set_context(void* context) override;
  void launch(const Launch& launch, void* stream) override;
  void copy(void* to, const void* from, Index bytes, void* stream) override;
  void zero(std::byte* memory, Index bytes, void* stream) override;
  void synchronize(void* stream) override;
  bool is_capturing(void* stream) override;
  std::byte* allocate(Index bytes, void* stream) override;
  void release(std::byte* memory, void* stream) override;
  void* make_event() override;
  void destroy_event(void* event) override;
  void record_event(void* event, void* stream) override;
  double seconds_between(void* start, void* end) override;

  Machine hardware;
  /// The devices that have been selected, and so have a context.
  std::set<int> contexts;
  /// What events record. Each launch adds `seconds_of` itself, which by default is its blocks.
  double seconds = 0;
  std::function<double(const Launch&)> seconds_of;

  /// Whether all streams claim to be recording a graph.
  bool capturing = false;

  Counters counters;
  Index synchronizations = 0;
  Index allocations = 0;
  /// Of the latest launch.
  void* last_stream = nullptr;
  int last_device = -1;

  [[nodiscard]] Index live_allocations() const {
    return std::ssize(temporaries_) + std::ssize(events_);
  }
  /// Whether no work is held back.
  [[nodiscard]] bool is_idle() const { return queues_.empty(); }

 protected:
  Staging::Slot make_slot() override;
  void destroy_slot(const Staging::Slot& slot) noexcept override;

 private:
  void enqueue(void* stream, std::function<void()> work);

  EmulatorOptions options_;
  Runtime* replaced_;
  /// An entry of `contexts`.
  int* context_ = nullptr;
  std::map<void*, std::unique_ptr<double>> events_;
  std::map<void*, std::vector<std::function<void()>>> queues_;
  std::map<const void*, HostBuffer> temporaries_;
  std::map<const void*, HostBuffer> slots_;
};

}  // namespace reaxis::cuda
