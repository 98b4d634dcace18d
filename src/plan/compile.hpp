#pragma once

#include <memory>

#include "core/executor.hpp"

namespace reaxis {

/// Picks the back end for a simplified problem, and spends the effort that was asked for. Null if
/// nothing moves.
std::unique_ptr<Executor> compile(const Problem& problem, const PlanOptions& options);

}  // namespace reaxis
