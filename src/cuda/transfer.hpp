#pragma once

#include <memory>

#include "core/executor.hpp"

namespace reaxis::cuda {

/// For a simplified problem with one side on the host and the other on a GPU. A run waits for the
/// work that is already on its stream, and returns when the destination is complete.
[[nodiscard]] std::unique_ptr<Executor> compile_transfer(const Problem& problem,
                                                         const PlanOptions& options);

}  // namespace reaxis::cuda
