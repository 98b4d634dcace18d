// What the operating system says about the caches, the cores and the memory that this process may
// use.
#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "reaxis/dims.hpp"

namespace reaxis {

struct Caches {
  Index l1 = Index{32} << 10;
  Index l2 = Index{512} << 10;
  Index last_level = Index{8} << 20;
  /// AMD's cores stream best in long runs: single lines to places a multiple of 4 KiB apart queue.
  /// Intel's stream lines anywhere, but software prefetches take buffers from those stores.
  bool likes_write_bursts = false;
};

/// The data caches of one core, with common sizes for any that cannot be detected.
const Caches& caches();

/// The affinity mask, capped by the cgroup quota.
int allowed_cores();

/// Where to read of cgroups: the groups that the process is in, and the mount point of v1 or v2.
struct Cgroups {
  std::string membership = "/proc/self/cgroup";
  std::string root = "/sys/fs/cgroup";
};

/// The tightest CPU quota of those groups and of their ancestors, in whole cores.
std::optional<Index> cgroup_cores(const Cgroups& groups = {});
/// The same for their memory, in bytes: where it is throttled, or else where it ends.
std::optional<Index> cgroup_memory(const Cgroups& groups = {});

struct ProcessStatus {
  /// Whether it began as a fork, and has run no new program since.
  bool is_forked;
  Index threads;
};
std::optional<ProcessStatus> process_status();

/// Whether operands of this total size are better written past the cache.
inline bool outgrows(const Caches& cache, Index bytes) {
  // Other data and other cores take much of the last level. AMD's is private to a few cores, and
  // ordinary stores to it beat streaming ones for as long as the operands stay there.
  if (cache.likes_write_bursts) return bytes > cache.last_level / 8 * 5;
  // A Xeon fetches scattered lines for writing from its last level five times slower than it
  // streams.
  return bytes > std::min(cache.last_level / 4, 3 * cache.l2);
}

}  // namespace reaxis
