#include "runtime/machine.hpp"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <sstream>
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

std::optional<Index> quota_of(const std::string& folder) {
  // Without a quota v2 says "max" and v1 says -1.
  Index quota = 0;
  Index period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return ceil_div(quota, period);
}

std::optional<Index> tighter(std::optional<Index> a, std::optional<Index> b) {
  return a && b ? std::min(a, b) : a ? a : b;
}

std::optional<Index> memory_limit_of(const std::string& folder) {
  std::optional<Index> tightest;
  for (const char* name : {"/memory.max", "/memory.high", "/memory.limit_in_bytes"}) {
    if (Index bytes = 0; std::ifstream(folder + name) >> bytes) tightest = tighter(tightest, bytes);
  }
  return tightest;
}

std::optional<Index> tightest_limit(const Cgroups& groups, const std::string& controller,
                                    std::optional<Index> (*limit_of)(const std::string& folder)) {
  std::optional<Index> tightest;
  std::ifstream lines(groups.membership);
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(lines, id, ':') && std::getline(lines, controllers, ':') &&
         std::getline(lines, path)) {
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find("," + controller + ",") == std::string::npos) {
      continue;
    }
    const std::string mount = unified ? groups.root : groups.root + "/" + controller;
    // A container sees its own group at the mount point, so the walk must end there.
    while (true) {
      tightest = tighter(tightest, limit_of(mount + path));
      const std::size_t slash = path.rfind('/');
      if (slash == std::string::npos) break;
      path.resize(slash);
    }
  }
  return tightest;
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

std::optional<Index> cgroup_cores(const Cgroups& groups) {
  return tightest_limit(groups, "cpu", quota_of);
}

std::optional<Index> cgroup_memory(const Cgroups& groups) {
  return tightest_limit(groups, "memory", memory_limit_of);
}

int allowed_cores() {
  const Index quota = std::min<Index>(cgroup_cores().value_or(kMaxThreads), kMaxThreads);
  return std::clamp(affinity_cores(), 1, static_cast<int>(quota));
}

std::optional<ProcessStatus> process_status() try {
  // Fields 9 and 20 of proc(5). The second is the program's name, which may hold anything.
  constexpr unsigned kForkedWithoutExec = 0x40;
  std::string text;
  std::getline(std::ifstream("/proc/self/stat"), text, '\0');
  std::istringstream fields(text.substr(text.rfind(')') + 1));
  const auto after = [&](int skipped) -> std::istream& {
    for (std::string field; skipped > 0; --skipped) fields >> field;
    return fields;
  };
  unsigned flags = 0;
  Index threads = 0;
  // Linux sets a flag wherever it randomises addresses. gVisor sets none, and so gives no answer.
  if (!(after(6) >> flags) || !(after(10) >> threads) || flags == 0) return std::nullopt;
  return ProcessStatus{(flags & kForkedWithoutExec) != 0, threads};
} catch (const std::bad_alloc&) {
  return std::nullopt;
}

}  // namespace reaxis
