#include "plan/compile.hpp"

#include <bit>
#include <cstring>

#include "core/host_buffer.hpp"
#include "cpu/backend.hpp"
#include "cuda/backend.hpp"
#include "cuda/timing_rig.hpp"
#include "plan/autotuner.hpp"

namespace reaxis {
namespace {

// A smaller job is over in a few microseconds, which is about what preparing another way takes.
constexpr Index kMinMeasuredBytes = Index{128} << 10;
// Stand-ins for operands with wider gaps would take too much memory.
constexpr Index kMaxSpanPerMovedByte = 4;
// Where malloc and NumPy put a large array.
constexpr Index kUsualMisalignment = 16;

Index written_bytes(const Problem& problem) {
  Index bytes = 0;
  for (const Move& move : problem.moves) bytes += move.element_count() * problem.dst_dtype.width();
  return problem.dst_dtype.is_nibble() ? bytes / 2 : bytes;
}

// Zeros in place of an operand that covers `range`. They are written, or all pages would be one.
class StandIn {
 public:
  explicit StandIn(Range range)
      : memory_(range.size() + kUsualMisalignment, "an operand to measure a plan on"),
        begin_(range.begin) {
    std::memset(memory_.data(), 0, memory_.size());
  }

  [[nodiscard]] std::byte* data() const {
    const auto start = reinterpret_cast<std::uintptr_t>(memory_.data());
    return reinterpret_cast<std::byte*>(start + kUsualMisalignment -
                                        begin_);  // NOLINT(*-int-to-ptr)
  }

 private:
  HostBuffer memory_;
  Index begin_;
};

bool is_worth_measuring(const Problem& problem, Effort effort) {
  if (effort == Effort::estimate) return false;
  const Index bytes = written_bytes(problem);
  const Index span = source_bytes(problem).size() + destination_bytes(problem).size();
  const bool too_sparse = effort == Effort::measure && span / kMaxSpanPerMovedByte > 2 * bytes;
  return bytes >= kMinMeasuredBytes && !too_sparse && measuring_is_on();
}

// Timing waits for the GPU, which an ordinary call must not. A transfer is bound by the bus.
std::unique_ptr<Executor> compile_for_gpu(const Problem& problem, const PlanOptions& options) {
  std::unique_ptr<Executor> best = cuda::compile(problem, options);
  if (options.effort != Effort::measure || problem.src_device != problem.dst_device ||
      !is_worth_measuring(problem, options.effort)) {
    return best;
  }
  cuda::with_timing_rig(problem, [&](const cuda::TimingRig& rig) {
    // Changes are tried in ascending order, so the highest bit can number a candidate.
    const auto candidate = [&](unsigned variant) {
      return cuda::compile(problem, options, static_cast<int>(std::bit_width(variant)));
    };
    Autotuner autotuner(candidate, cuda::kCandidates - 1, rig.clock);
    while (!autotuner.is_settled()) autotuner.run(rig.src, rig.dst, {});
    best = autotuner.take_best();
  });
  return best;
}

}  // namespace

std::unique_ptr<Executor> compile(const Problem& problem, const PlanOptions& options) {
  if (problem.moves.empty()) return nullptr;
  if (!problem.src_device.is_cpu() || !problem.dst_device.is_cpu()) {
    return compile_for_gpu(problem, options);
  }
  if (!is_worth_measuring(problem, options.effort)) return cpu::compile(problem, options);
  auto autotuner = std::make_unique<Autotuner>(
      [=](unsigned variant) { return cpu::compile(problem, options, variant); }, cpu::kChanges);
  if (options.effort == Effort::settle) return autotuner;

  const StandIn src(source_bytes(problem));
  const StandIn dst(destination_bytes(problem));
  while (!autotuner->is_settled()) autotuner->run(src.data(), dst.data(), {});
  return autotuner->take_best();
}

}  // namespace reaxis
