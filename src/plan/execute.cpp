#include "plan/execute.hpp"

#include <algorithm>
#include <vector>

#include "core/overlap.hpp"
#include "core/per_thread.hpp"
#include "core/simplify.hpp"
#include "cpu/direct.hpp"
#include "cpu/isa.hpp"
#include "runtime/threads.hpp"

namespace reaxis {
namespace {

// Enough for the distinct permutations of a model's layer; a miss costs a few microseconds.
constexpr std::size_t kRememberedPlans = 16;

struct Remembered {
  Problem problem;
  int threads;
  const cpu::Kernels* kernels;
  Plan plan;
};

// The plan is returned by value: running it may re-enter here through the caller's scheduler.
template <class Matches, class MakeProblem>
Plan recall_or_plan(int requested_threads, Matches matches, MakeProblem make_problem) {
  auto& remembered = per_thread<std::vector<Remembered>>();
  thread_local std::size_t next_victim = 0;

  const int threads = resolve_threads(requested_threads);
  const cpu::Kernels* kernels = cpu::active_isa().kernels;
  for (const Remembered& entry : remembered) {
    if (entry.threads == threads && entry.kernels == kernels && matches(entry.problem)) {
      return entry.plan;
    }
  }
  Problem problem = make_problem();
  Plan plan(problem, {.threads = threads});
  Remembered entry{std::move(problem), threads, kernels, plan};
  if (remembered.size() < kRememberedPlans) {
    remembered.push_back(std::move(entry));
  } else {
    remembered[next_victim++ % kRememberedPlans] = std::move(entry);
  }
  return plan;
}

bool needs_no_plan(const Move& move, const ConstView& src, const View& dst,
                   const Options& options) {
  const Index width = src.dtype.width();
  return cpu::is_tiny(move.element_count(), width) && src.device.is_cpu() && dst.device.is_cpu() &&
         only_moves_bytes(src.data, src.dtype, dst.data, dst.dtype, options) &&
         !ranges_overlap(src.data, source_range(move, width), dst.data,
                         destination_range(move, width));
}

}  // namespace

void execute(const Problem& problem, const void* src, void* dst, const Options& options) {
  recall_or_plan(
      options.threads, [&](const Problem& known) { return known == problem; },
      [&] { return problem; })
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
  recall_or_plan(options.threads, matches, [&] {
    return Problem{{move}, src.dtype, dst.dtype, src.device, dst.device};
  }).run(src.data, dst.data, {.arithmetic = options.arithmetic, .stream = options.stream});
}

}  // namespace reaxis
