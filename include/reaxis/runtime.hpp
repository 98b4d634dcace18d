// Process-wide settings: threads, the instruction set, and the memory of results.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "reaxis/dims.hpp"
#include "reaxis/export.h"

namespace reaxis {

inline constexpr int kMaxThreads = 1024;

/// The most threads that a call uses unless it says otherwise. The default is REAXIS_NUM_THREADS,
/// else OMP_NUM_THREADS, else the cores that the affinity mask and the cgroup quota allow; but for
/// the first, no more than an OpenMP runtime in the process is set to use.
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

/// Gives memory from `allocate_result` back, on any thread. Null is ignored.
struct FreeResult {
  REAXIS_API void operator()(void* memory) const noexcept;
};
using ResultMemory = std::unique_ptr<std::byte, FreeResult>;

/// Uninitialised host memory that starts on a cache line. A large block lies on huge pages and is
/// kept once freed, so that later results, of any size, cost no page faults.
[[nodiscard]] REAXIS_API ResultMemory allocate_result(Index bytes);

/// The most bytes of freed results that are kept; 0 keeps none. The default is REAXIS_CACHE_LIMIT,
/// else 1 GiB or an eighth of the machine's memory, the cgroup's or RLIMIT_AS, whichever is least.
[[nodiscard]] REAXIS_API Index cache_limit();
REAXIS_API void set_cache_limit(Index bytes);

/// The bytes that are kept now, including any that the system has taken back.
[[nodiscard]] REAXIS_API Index cached_bytes();

/// Returns all that is kept to the system. Results that are in use are not affected.
REAXIS_API void empty_cache();

namespace detail {
/// When this thread's calls run on the process's OpenMP team. Its threads go on spinning, which
/// suits a caller whose next work is for them, and hinders one that has other threads.
enum class TeamUse : std::uint8_t { once_started, always, never };
REAXIS_API void use_openmp_team(TeamUse use);
/// Whether a result of this size gains from `allocate_result`.
[[nodiscard]] REAXIS_API bool is_worth_caching(Index bytes);
/// The usable size of memory from `allocate_result`.
[[nodiscard]] REAXIS_API Index result_capacity(const void* memory);
}  // namespace detail

[[nodiscard]] REAXIS_API const char* version();

}  // namespace reaxis
