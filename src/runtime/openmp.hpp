// The OpenMP runtime that the process has loaded, if any. Its threads spin between regions, so a
// second pool would fight them for the cores. reaxis is not linked with OpenMP, and looks for it at
// run time.
#pragma once

#include <optional>

#include "core/function_ref.hpp"

namespace reaxis {

/// How many threads the calling thread's next parallel region would have.
std::optional<int> openmp_threads();

/// As `run_workers`. Does nothing and returns false unless the main thread calls, outside any
/// parallel region, in a process that was not forked, and the team has enough threads.
/// `own_threads` are those of the pool.
bool try_run_on_openmp(int workers, FunctionRef<void(int worker)> task, int own_threads);

}  // namespace reaxis
