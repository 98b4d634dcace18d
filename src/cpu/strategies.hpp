// The CPU's executors. Each takes a simplified, non-empty problem of whole bytes.
#pragma once

#include <memory>

#include "core/executor.hpp"

namespace reaxis::cpu {

/// Copy: for a single contiguous run, without arithmetic. Null for any other problem.
std::unique_ptr<Executor> make_copy(const Problem& problem, const PlanOptions& options);

/// Direct: for a single move without padding or arithmetic. Null for any other problem.
std::unique_ptr<Executor> make_direct(const Problem& problem);

/// Rows, tiles, narrow and packed. With `converting`, every run applies the epilogue.
std::unique_ptr<Executor> make_tiled(const Problem& problem, const PlanOptions& options,
                                     bool converting);

}  // namespace reaxis::cpu
