// What the operating system says about the caches and the cores that this process may use.
#pragma once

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

/// The tightest CPU quota, in whole cores, of the groups that `membership` (the format of
/// /proc/self/cgroup) names and of their ancestors, under cgroup v1 or v2 mounted at `root`.
std::optional<int> cgroup_cores(const std::string& membership, const std::string& root);

/// Whether operands of this total size are better written past the cache.
inline bool outgrows(const Caches& cache, Index bytes) {
  // Other data and other cores take most of the last level.
  if (bytes > cache.last_level / 4) return true;
  // A Xeon fetches scattered lines for writing from its last level five times slower than it
  // streams.
  return !cache.likes_write_bursts && bytes > 3 * cache.l2;
}

}  // namespace reaxis
