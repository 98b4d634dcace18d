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
  /// On AMD's cores, single lines that are streamed to places a multiple of 4 KiB apart queue.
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
  return bytes > cache.last_level / 4;
}

}  // namespace reaxis
