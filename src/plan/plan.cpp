#include "reaxis/plan.hpp"

#include <new>

#include "core/checks.hpp"
#include "core/executor.hpp"
#include "core/host_buffer.hpp"
#include "core/overlap.hpp"
#include "core/through_buffer.hpp"
#include "cuda/backend.hpp"
#include "plan/compile.hpp"
#include "runtime/threads.hpp"

namespace reaxis {
namespace {

// Copies the source aside first. Both halves are planned before a byte of `dst` is written.
void run_overlapping(const Problem& problem, PlanOptions plan_options, const void* src, void* dst,
                     const RunOptions& options) {
  plan_options.effort = Effort::estimate;
  const BufferedProblem parts = through_buffer(problem);
  const Plan gather(parts.gather, plan_options);
  const Plan scatter(parts.scatter, plan_options);
  const auto run_through = [&](void* buffer) {
    gather.run(src, buffer, {.stream = options.stream});
    scatter.run(buffer, dst, {.arithmetic = options.arithmetic, .stream = options.stream});
  };
  if (problem.src_device.is_cpu()) {
    run_through(HostBuffer(parts.bytes, "a copy of a source that overlaps its destination").data());
  } else {
    cuda::with_temporary(parts.bytes, problem.src_device, options.stream, run_through);
  }
}

}  // namespace

struct Plan::State {
  Problem problem;
  PlanOptions options;
  Range source;
  Range destination;
  std::unique_ptr<Executor> executor;  // null when nothing moves
};

Plan::Plan(const Problem& problem, const PlanOptions& options) try {
  check_problem(problem);
  if (problem.src_dtype != problem.dst_dtype) {
    check_arithmetic(problem.src_dtype, problem.dst_dtype, {});
  }
  auto state = std::make_shared<State>();
  state->problem = simplify(problem);
  state->options = options;
  state->options.threads = resolve_threads(options.threads);
  state->source = source_bytes(state->problem);
  state->destination = destination_bytes(state->problem);
  state->executor = compile(state->problem, state->options);
  state_ = std::move(state);
} catch (const std::bad_alloc&) {
  fail(ErrorCode::out_of_memory, "cannot allocate a plan");
}

void Plan::run(const void* src, void* dst, const RunOptions& options) const {
  const State& state = *state_;
  const Problem& problem = state.problem;
  if (!options.arithmetic.is_identity()) {
    check_arithmetic(problem.src_dtype, problem.dst_dtype, options.arithmetic);
  }
  if (!state.executor) return;
  if (src == nullptr && !state.source.empty()) refuse("the source pointer is null");
  if (dst == nullptr) refuse("the destination pointer is null");
  if (!options.workspace.empty() && std::ssize(options.workspace) < workspace_bytes()) {
    refuse("the workspace has ", options.workspace.size(), " bytes, but the plan needs ",
           workspace_bytes());
  }
  if (problem.src_device == problem.dst_device &&
      ranges_overlap(src, state.source, dst, state.destination)) {
    run_overlapping(problem, state.options, src, dst, options);
    return;
  }
  state.executor->run(static_cast<const std::byte*>(src), static_cast<std::byte*>(dst), options);
}

const Problem& Plan::problem() const { return state_->problem; }

PlanInfo Plan::info() const {
  PlanInfo info;
  info.kernel = "none: there is nothing to move";
  if (state_->executor) info = state_->executor->info();
  info.workspace_bytes = workspace_bytes();
  return info;
}

Index Plan::workspace_bytes() const {
  return state_->executor ? state_->executor->workspace_bytes() : 0;
}

}  // namespace reaxis
