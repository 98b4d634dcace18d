// The calls that plan and run in one step. A problem runs directly until it has cost so much time,
// in one call or in many, that making a plan is a small part of it.
#include "plan/execute.hpp"

#include <algorithm>
#include <cstring>

#include "core/checks.hpp"
#include "core/overlap.hpp"
#include "core/per_thread.hpp"
#include "cpu/run/direct.hpp"
#include "plan/plan_cache.hpp"
#include "runtime/work_shares.hpp"

namespace reaxis {
namespace {

// No plan moves this little faster than it is found and started.
constexpr Index kMaxUnplannedBytes = 2048;
// Ten times what it takes to plan a move, with the planner's code out of the cache.
constexpr Index kCyclesPerPlan = 300'000;
// One thread has copied this much before a second would help.
constexpr Index kMaxPlainCopyBytes = Index{128} << 10;

ProblemView view_of(const Problem& problem) {
  return {problem.moves, problem.src_dtype, problem.dst_dtype, problem.src_device,
          problem.dst_device};
}

// Whether a checked problem is one short run of bytes, which is then copied.
bool try_plain_copy(const ProblemView& problem, const void* src, void* dst,
                    const Options& options) {
  if (problem.moves.size() != 1) return false;
  const Move& move = problem.moves[0];
  Index bytes = problem.src_dtype.width();
  for (int i = move.axes.size() - 1; i >= 0; --i) {
    const Axis& axis = move.axes[i];
    if (axis != Axis(axis.extent, bytes, bytes)) return false;
    bytes *= axis.extent;
  }
  if (bytes > kMaxPlainCopyBytes || problem.src_dtype != problem.dst_dtype ||
      problem.src_dtype.is_nibble() || !problem.src_device.is_cpu() ||
      !problem.dst_device.is_cpu() || !options.arithmetic.is_identity() || src == nullptr ||
      dst == nullptr || options.threads < 0 || options.threads > kMaxThreads) {
    return false;
  }
  std::memmove(static_cast<std::byte*>(dst) + move.dst_offset,
               static_cast<const std::byte*>(src) + move.src_offset, bytes);
  return true;
}

class Call {
 public:
  Call(const ProblemView& problem, const void* src, void* dst, const Options& options)
      : problem_(problem),
        src_(static_cast<const std::byte*>(src)),
        dst_(static_cast<std::byte*>(dst)),
        options_(options),
        src_width_(problem.src_dtype.width()),
        dst_width_(problem.dst_dtype.width()),
        footprint_(footprint(problem.moves, src_width_, dst_width_)),
        // Unsigned, because the problem may not have been checked yet.
        bytes_(static_cast<Index>(static_cast<std::uint64_t>(footprint_.elements) *
                                  std::max(src_width_, dst_width_))),
        converting_(problem.src_dtype != problem.dst_dtype || !options.arithmetic.is_identity()) {}

  // `check` is called unless a plan vouches for the problem.
  template <class Check>
  void run(Check check) const {
    if (bytes_ <= kMaxUnplannedBytes) {
      check();
      if (needs_no_plan()) return run_directly(1);
    }
    const bool alone = is_on_cpu() && workers_for(bytes_, 2) == 1 && has_valid_threads();
    const PlanOptions planning{.threads = alone ? 1 : resolve_threads(options_.threads),
                               .effort = Effort::settle};
    const std::uint64_t hash = hash_of(problem_);
    auto& cache = per_thread<PlanCache>();
    if (const std::optional<Plan> plan = cache.find(problem_, hash, planning))
      return run_plan(*plan);
    check();
    if (needs_no_plan() && !outgrows(caches(), 2 * bytes_)) {
      int workers = workers_for(bytes_, planning.threads);
      const Index spent = cache.charge(hash, direct_cycles() / workers);
      if (spent < std::ssize(problem_.moves) * kCyclesPerPlan) return run_directly(workers);
    }
    run_plan(cache.make(problem_, hash, planning));
  }

 private:
  [[nodiscard]] bool is_on_cpu() const {
    return problem_.src_device.is_cpu() && problem_.dst_device.is_cpu();
  }
  [[nodiscard]] bool has_valid_threads() const {
    return options_.threads >= 0 && options_.threads <= kMaxThreads;
  }

  // Anything that may be a mistake is left to a plan, which names it.
  [[nodiscard]] bool needs_no_plan() const {
    const bool whole_bytes = src_width_ > 0 && src_width_ <= cpu::kMaxDirectWidth &&
                             !problem_.src_dtype.is_nibble() && !problem_.dst_dtype.is_nibble();
    return is_on_cpu() && whole_bytes && src_ != nullptr && dst_ != nullptr &&
           has_valid_threads() &&
           !ranges_overlap(src_, footprint_.source, dst_, footprint_.destination);
  }

  [[nodiscard]] Index direct_cycles() const {
    Index cycles = 0;
    for (const Move& move : problem_.moves) {
      cycles += cpu::direct_cycles(move, src_width_, converting_, *cpu::active_isa().kernels);
    }
    return cycles;
  }

  void run_directly(int workers) const {
    const cpu::Isa& isa = cpu::active_isa();
    const auto run_with = [&](const cpu::Epilogue* epilogue) {
      const cpu::Transfer transfer{{src_, dst_, epilogue}, src_width_, dst_width_, *isa.kernels};
      cpu::move_directly(problem_.moves, transfer, workers, bytes_);
    };
    if (!converting_) return run_with(nullptr);
    check_arithmetic(problem_.src_dtype, problem_.dst_dtype, options_.arithmetic);
    const cpu::Epilogue epilogue(problem_.src_dtype, problem_.dst_dtype, options_.arithmetic, dst_,
                                 isa);
    run_with(&epilogue);
  }

  void run_plan(const Plan& plan) const {
    plan.run(src_, dst_, {.arithmetic = options_.arithmetic, .stream = options_.stream});
  }

  const ProblemView& problem_;
  const std::byte* src_;
  std::byte* dst_;
  const Options& options_;
  Index src_width_;
  Index dst_width_;
  Footprint footprint_;
  Index bytes_;
  bool converting_;
};

}  // namespace

Plan cached_plan(const Problem& problem, const PlanOptions& options) {
  PlanOptions resolved = options;
  resolved.threads = resolve_threads(options.threads);
  const auto view = view_of(problem);
  const std::uint64_t hash = hash_of(view);
  auto& cache = per_thread<PlanCache>();
  std::optional<Plan> plan = cache.find(view, hash, resolved);
  return plan ? *std::move(plan) : cache.make(view, hash, resolved);
}

void execute(const Problem& problem, const void* src, void* dst, const Options& options) {
  Call(view_of(problem), src, dst, options).run([&] { check_problem(problem); });
}

void execute_checked(const ProblemView& problem, const void* src, void* dst,
                     const Options& options) {
  if (!try_plain_copy(problem, src, dst, options)) Call(problem, src, dst, options).run([] {});
}

}  // namespace reaxis
