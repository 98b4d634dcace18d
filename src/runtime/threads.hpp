#pragma once

#include "core/function_ref.hpp"
#include "reaxis/move.hpp"
#include "reaxis/runtime.hpp"

namespace reaxis {

/// A caller's `threads` option, checked, with 0 replaced by `num_threads()`.
int resolve_threads(int requested);

/// Calls `task(0)` to `task(workers - 1)`, at once where threads are free. Tasks must neither throw
/// nor wait for each other. A task that no thread has begun when the caller is free runs there.
/// All have the caller's floating-point mode.
/// If they write few `bytes` in all, no sleeping thread is woken for them.
void run_workers(int workers, FunctionRef<void(int worker)> task, Index bytes = INT64_MAX);

}  // namespace reaxis
