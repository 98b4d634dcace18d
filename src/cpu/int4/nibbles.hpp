#pragma once

#include <memory>

#include "core/executor.hpp"

namespace reaxis::cpu {

/// `compile` for 4-bit elements.
std::unique_ptr<Executor> compile_nibbles(const Problem& problem, const PlanOptions& options,
                                          unsigned variant);

}  // namespace reaxis::cpu
