#pragma once

#include <memory>

#include "core/executor.hpp"

namespace reaxis::cpu {

/// For a simplified, non-empty problem in host memory. `options.threads` is at least 1. Variant 0 is
/// the estimate; see `choose` for the others.
std::unique_ptr<Executor> compile(const Problem& problem, const PlanOptions& options, int variant = 0);

}  // namespace reaxis::cpu
