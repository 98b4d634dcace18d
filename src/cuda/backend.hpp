#pragma once

#include <memory>

#include "core/executor.hpp"
#include "core/function_ref.hpp"

namespace reaxis::cuda {

/// The planner's best few ways to move within one GPU. The first is its estimate; some may be
/// equal.
inline constexpr int kCandidates = 5;

/// For a simplified, non-empty problem with at least one side on a GPU.
std::unique_ptr<Executor> compile(const Problem& problem, const PlanOptions& options,
                                  int candidate = 0);

/// Lends `use` device memory for the work that it queues on `stream`.
void with_temporary(Index bytes, Device device, void* stream, FunctionRef<void(void*)> use);

}  // namespace reaxis::cuda
