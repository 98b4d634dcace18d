#pragma once

#include <memory>
#include <optional>

#include "core/function_ref.hpp"
#include "cuda/runtime.hpp"
#include "reaxis/plan.hpp"

namespace reaxis::cuda {

class Launcher;

/// A simplified problem within the memory of one GPU, ready to launch.
class Program {
 public:
  /// `candidate` is under `kCandidates`.
  Program(const Problem& problem, std::optional<Strategy> forced, int candidate = 0);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  /// Queues the work on a stream of the selected device.
  void launch(Runtime& runtime, void* stream, const std::byte* src, std::byte* dst,
              const Arithmetic& arithmetic) const;

  [[nodiscard]] PlanInfo info() const;

 private:
  DType src_dtype_;
  DType dst_dtype_;
  bool keeps_elements_aligned_;
  std::unique_ptr<const Launcher> launcher_;
};

/// Lends `use` memory of the selected device, for the work that it queues on `stream`.
void with_device_memory(Runtime& runtime, Index bytes, void* stream,
                        FunctionRef<void(std::byte*)> use);

}  // namespace reaxis::cuda
