#include "cuda/backend.hpp"

#include "core/fail.hpp"
#include "cuda/program.hpp"
#include "cuda/transfer.hpp"

namespace reaxis::cuda {
namespace {

// More than any GPU holds. It bounds the pieces that a move is cut into.
constexpr Index kMaxBytes = Index{1} << 42;

class DeviceExecutor final : public Executor {
 public:
  DeviceExecutor(const Problem& problem, const PlanOptions& options, int candidate)
      : device_(problem.dst_device), program_(problem, options.strategy, candidate) {}

  void run(const std::byte* src, std::byte* dst, const RunOptions& options) const override {
    Runtime& runtime = active_runtime();
    const DeviceScope scope(runtime, device_);
    program_.launch(runtime, options.stream, src, dst, options.arithmetic);
  }

  [[nodiscard]] PlanInfo info() const override { return program_.info(); }

 private:
  Device device_;
  Program program_;
};

void check_supported(const Problem& problem) {
  for (const Device device : {problem.src_device, problem.dst_device}) {
    if (!device.is_cpu() && device.index < 0) refuse("there is no device ", device);
  }
  if (!problem.src_device.is_cpu() && !problem.dst_device.is_cpu() &&
      problem.src_device != problem.dst_device) {
    refuse("the source is on ", problem.src_device, " and the destination on ", problem.dst_device,
           ", but both must be on the same GPU; copy one over first");
  }
  if (problem.src_dtype.is_nibble()) {
    fail(ErrorCode::unsupported, "4-bit elements are not on the GPU yet; move them on the CPU");
  }
  const Index width = std::max(problem.src_dtype.width(), problem.dst_dtype.width());
  Index bytes = 0;
  for (const Move& move : problem.moves) {
    bytes += move.element_count() * width;
    if (bytes > kMaxBytes) {
      fail(ErrorCode::unsupported, "a GPU plan moves at most 2^42 bytes, not ", bytes);
    }
  }
}

}  // namespace

std::unique_ptr<Executor> compile(const Problem& problem, const PlanOptions& options,
                                  int candidate) {
  check_supported(problem);
  if (problem.src_device != problem.dst_device) return compile_transfer(problem, options);
  return std::make_unique<DeviceExecutor>(problem, options, candidate);
}

void with_temporary(Index bytes, Device device, void* stream, FunctionRef<void(void*)> use) {
  Runtime& runtime = active_runtime();
  const DeviceScope scope(runtime, device);
  with_device_memory(runtime, bytes, stream, [&](std::byte* memory) { use(memory); });
}

}  // namespace reaxis::cuda
