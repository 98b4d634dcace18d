// Process-wide settings: threads and the instruction set.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "reaxis/export.h"

namespace reaxis {

inline constexpr int kMaxThreads = 1024;

/// The most threads that a call uses unless it says otherwise. The default is REAXIS_NUM_THREADS,
/// else OMP_NUM_THREADS, else the cores that the affinity mask and the cgroup quota allow.
[[nodiscard]] REAXIS_API int num_threads();

/// Applies to plans made afterwards. 0 restores the default.
REAXIS_API void set_num_threads(int threads);

/// Must call `task(0)` to `task(count - 1)`, in any order and on any threads, and return when all
/// have returned. Tasks neither throw nor wait for each other.
using Scheduler = std::function<void(int count, const std::function<void(int)>& task)>;

/// Runs parallel work on the caller's threads instead of reaxis' pool; an empty one undoes that.
REAXIS_API void set_scheduler(Scheduler scheduler);

/// The instruction sets that this build can use on this CPU, best first.
[[nodiscard]] REAXIS_API std::vector<std::string> instruction_sets();

/// The one that new plans use: REAXIS_ISA if that is set, else the best.
[[nodiscard]] REAXIS_API std::string instruction_set();
REAXIS_API void set_instruction_set(const std::string& name);

[[nodiscard]] REAXIS_API const char* version();

}  // namespace reaxis
