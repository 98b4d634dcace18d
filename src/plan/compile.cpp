#include "plan/compile.hpp"

#include <cstring>

#include "core/host_buffer.hpp"
#include "cpu/backend.hpp"
#include "cuda/backend.hpp"
#include "plan/contest.hpp"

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

}  // namespace

std::unique_ptr<Executor> compile(const Problem& problem, const PlanOptions& options) {
  if (problem.moves.empty()) return nullptr;
  if (!problem.src_device.is_cpu() || !problem.dst_device.is_cpu()) {
    return cuda::compile(problem, options);
  }
  const Index bytes = written_bytes(problem);
  const Range source = source_bytes(problem);
  const Range destination = destination_bytes(problem);
  const bool too_sparse = options.effort == Effort::measure &&
                          (source.size() + destination.size()) / kMaxSpanPerMovedByte > 2 * bytes;
  if (options.effort == Effort::estimate || bytes < kMinMeasuredBytes || too_sparse ||
      !measuring_is_on()) {
    return cpu::compile(problem, options);
  }
  auto contest = std::make_unique<Contest>(
      [=](unsigned variant) { return cpu::compile(problem, options, variant); }, cpu::kChanges);
  if (options.effort == Effort::settle) return contest;

  const StandIn src(source);
  const StandIn dst(destination);
  while (!contest->is_settled()) contest->run(src.data(), dst.data(), {});
  return contest->take_best();
}

}  // namespace reaxis
