#include "runtime/machine.hpp"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "core/integer.hpp"
#include "reaxis/runtime.hpp"

namespace reaxis {
namespace {

Caches detect_caches() {
  Caches found;
#ifdef __x86_64__
  __builtin_cpu_init();
  found.likes_write_bursts = __builtin_cpu_is("amd");
#endif
  for (int index = 0;; ++index) {
    const std::string folder = "/sys/devices/system/cpu/cpu0/cache/index" + std::to_string(index);
    int level = 0;
    Index kibibytes = 0;
    std::string type;
    if (!(std::ifstream(folder + "/level") >> level)) return found;
    std::ifstream(folder + "/type") >> type;
    std::ifstream(folder + "/size") >> kibibytes;
    if (type == "Instruction" || kibibytes <= 0) continue;
    const Index bytes = kibibytes << 10;
    if (level == 1) found.l1 = bytes;
    if (level == 2) found.l2 = bytes;
    if (level >= 2) found.last_level = bytes;
  }
}

std::optional<int> quota_of(const std::string& folder) {
  // Without a quota v2 says "max" and v1 says -1.
  Index quota = 0;
  Index period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<Index>(ceil_div(quota, period), kMaxThreads));
}

int affinity_cores() {
#ifdef __linux__
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

}  // namespace

const Caches& caches() {
  static const Caches detected = detect_caches();
  return detected;
}

std::optional<int> cgroup_cores(const std::string& membership, const std::string& root) {
  std::optional<int> tightest;
  std::ifstream lines(membership);
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(lines, id, ':') && std::getline(lines, controllers, ':') &&
         std::getline(lines, path)) {
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const std::string mount = unified ? root : root + "/cpu";
    // A container sees its own group at the mount point, so the walk must end there.
    while (true) {
      const std::optional<int> cores = quota_of(mount + path);
      if (cores && (!tightest || *cores < *tightest)) tightest = cores;
      const std::size_t slash = path.rfind('/');
      if (slash == std::string::npos) break;
      path.resize(slash);
    }
  }
  return tightest;
}

int allowed_cores() {
  const int quota = cgroup_cores("/proc/self/cgroup", "/sys/fs/cgroup").value_or(kMaxThreads);
  return std::clamp(affinity_cores(), 1, quota);
}

}  // namespace reaxis
