#pragma once

#include <memory>

#include "core/executor.hpp"
#include "cpu/planner/choice.hpp"

namespace reaxis::cpu {

/// For a simplified, non-empty problem in host memory. `options.threads` is at least 1. Variant 0
/// is the estimate, and each bit of another is a `Change`.
std::unique_ptr<Executor> compile(const Problem& problem, const PlanOptions& options,
                                  unsigned variant = 0, const Caches& cache = caches());

}  // namespace reaxis::cpu
