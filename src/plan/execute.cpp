// The plan cache, and the calls that plan and run in one step.
#include "plan/execute.hpp"

#include <algorithm>
#include <vector>

#include "core/overlap.hpp"
#include "core/per_thread.hpp"
#include "core/simplify.hpp"
#include "cpu/isa.hpp"
#include "cpu/run/direct.hpp"
#include "runtime/threads.hpp"

namespace reaxis {
namespace {

// Enough for the distinct permutations of a training step. Each takes some 10 to 100 KiB.
constexpr std::size_t kCachedPlans = 48;

struct CachedPlan {
  Problem problem;
  PlanOptions options;
  const cpu::Isa* isa;
  Plan plan;
};

// Each thread has its own, so there is no lock to wait for or to lose in a fork. The plan is
// returned by value: running it may re-enter here through the caller's scheduler.
template <class Matches, class MakeProblem>
Plan recall_or_plan(PlanOptions options, Matches matches, MakeProblem make_problem) {
  auto& latest_first = per_thread<std::vector<std::unique_ptr<CachedPlan>>>();
  options.threads = resolve_threads(options.threads);
  const cpu::Isa* const isa = &cpu::active_isa();
  auto found = std::ranges::find_if(latest_first, [&](const auto& entry) {
    return matches(entry->problem) && entry->options == options && entry->isa == isa;
  });
  if (found == latest_first.end()) {
    Problem problem = make_problem();
    const Plan plan(problem, options);
    if (latest_first.size() == kCachedPlans) latest_first.pop_back();
    found = latest_first.insert(latest_first.end(), std::make_unique<CachedPlan>(CachedPlan{
                                                        std::move(problem), options, isa, plan}));
  }
  std::rotate(latest_first.begin(), found, found + 1);
  return latest_first.front()->plan;
}

PlanOptions planning(const Options& options) {
  return {.threads = options.threads, .effort = Effort::settle};
}

// Anything that may be a mistake is left to a plan, which names it.
bool needs_no_plan(const Move& move, const ConstView& src, const View& dst,
                   const Options& options) {
  const Index width = src.dtype.width();
  const bool only_moves_bytes = width > 0 && src.dtype == dst.dtype && !src.dtype.is_nibble() &&
                                options.arithmetic.is_identity();
  const bool valid = src.data != nullptr && dst.data != nullptr && options.threads >= 0 &&
                     options.threads <= kMaxThreads;
  return cpu::is_tiny(move.element_count(), width) && src.device.is_cpu() && dst.device.is_cpu() &&
         only_moves_bytes && valid &&
         !ranges_overlap(src.data, source_range(move, width), dst.data,
                         destination_range(move, width));
}

}  // namespace

Plan cached_plan(const Problem& problem, const PlanOptions& options) {
  return recall_or_plan(
      options, [&](const Problem& known) { return known == problem; }, [&] { return problem; });
}

void execute(const Problem& problem, const void* src, void* dst, const Options& options) {
  cached_plan(problem, planning(options))
      .run(src, dst, {.arithmetic = options.arithmetic, .stream = options.stream});
}

void execute_move(Move& move, const ConstView& src, const View& dst, const Options& options) {
  if (move.element_count() != 0 && needs_no_plan(move, src, dst, options)) {
    simplify_in_place(move);
    cpu::move_directly(move.axes, src.dtype.width(),
                       static_cast<const std::byte*>(src.data) + move.src_offset,
                       static_cast<std::byte*>(dst.data) + move.dst_offset);
    return;
  }
  const auto matches = [&](const Problem& known) {
    return known.moves.size() == 1 && known.moves[0] == move && known.src_dtype == src.dtype &&
           known.dst_dtype == dst.dtype && known.src_device == src.device &&
           known.dst_device == dst.device;
  };
  recall_or_plan(planning(options), matches, [&] {
    return Problem{{move}, src.dtype, dst.dtype, src.device, dst.device};
  }).run(src.data, dst.data, {.arithmetic = options.arithmetic, .stream = options.stream});
}

}  // namespace reaxis
