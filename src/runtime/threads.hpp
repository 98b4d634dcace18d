#pragma once

#include "core/function_ref.hpp"
#include "reaxis/move.hpp"
#include "reaxis/runtime.hpp"

namespace reaxis {

/// A caller's `threads` option, checked, with 0 replaced by `num_threads()`.
int resolve_threads(int requested);

/// Calls `task(0)` to `task(workers - 1)`, at once where threads are free. Tasks must neither throw
/// nor wait for each other. A task that no thread has begun when the caller is free runs there.
void run_workers(int workers, FunctionRef<void(int worker)> task);

}  // namespace reaxis
