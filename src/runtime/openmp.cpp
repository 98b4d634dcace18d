#include "runtime/openmp.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>

#include "reaxis/runtime.hpp"
#include "runtime/machine.hpp"

namespace reaxis {
namespace {

// A search takes microseconds, and loading a library that uses OpenMP takes longer than this.
constexpr std::chrono::milliseconds kSearchInterval{50};

// GNU's entry point, which the runtimes of LLVM and Intel have too.
struct OpenMp {
  void (*parallel)(void (*body)(void*), void* data, unsigned threads, unsigned flags);
  int (*max_threads)();
  int (*team_size)();
  int (*thread_number)();
  int (*level)();
  // Set for GNU's, from GCC 9 on. The others mend themselves after a fork.
  int (*pause)(int kind);
};

constinit OpenMp loaded{};
constinit std::atomic<const OpenMp*> found{nullptr};
constinit std::atomic<bool> searching{false};
constinit std::atomic<std::chrono::steady_clock::time_point> next_search{};

enum class Team { unused, hosts, ours, lost };
// Only the main thread changes these two.
constinit std::atomic<Team> team{Team::unused};
constinit std::chrono::steady_clock::time_point next_census{};
constinit thread_local detail::TeamUse team_use = detail::TeamUse::once_started;

bool load(OpenMp& runtime) {
  Dl_info info;
  void* const entry = dlsym(RTLD_DEFAULT, "GOMP_parallel");
  // The handle is never closed, so the library stays.
  void* const library = entry != nullptr && dladdr(entry, &info) != 0
                            ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                            : nullptr;
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    return function != nullptr;
  };
  const bool whole = library != nullptr && find(runtime.parallel, "GOMP_parallel") &&
                     find(runtime.max_threads, "omp_get_max_threads") &&
                     find(runtime.team_size, "omp_get_num_threads") &&
                     find(runtime.thread_number, "omp_get_thread_num") &&
                     find(runtime.level, "omp_get_level");
  if (whole && dlsym(library, "__kmpc_fork_call") == nullptr) {
    find(runtime.pause, "omp_pause_resource_all");
  }
  dlerror();  // NOLINT(concurrency-mt-unsafe): it clears this thread's error
  return whole;
}

const OpenMp* find_openmp() {
  if (const OpenMp* known = found.load(std::memory_order_acquire)) return known;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_search.load(std::memory_order_relaxed) || searching.exchange(true)) return nullptr;
  next_search = now + kSearchInterval;
  if (found == nullptr && load(loaded)) found = &loaded;
  searching = false;
  return found;
}

bool is_main_thread() {
#ifdef __linux__
  thread_local const bool is_main = syscall(SYS_gettid) == getpid();
  return is_main;
#else
  return false;
#endif
}

// No runtime says whether its team has started, but then the process has at least that many
// threads.
std::optional<ProcessStatus> status_if_usable(const OpenMp& runtime, int own_threads) {
  const bool may_start = team_use == detail::TeamUse::always;
  const auto now = std::chrono::steady_clock::now();
  if (!may_start && now < next_census) return std::nullopt;
  next_census = now + kSearchInterval;
  const std::optional<ProcessStatus> status = process_status();
  // The fork may have come before reaxis was loaded.
  if (!status || status->is_forked) team = Team::lost;
  const bool usable =
      team != Team::lost && (may_start || status->threads - own_threads >= runtime.max_threads());
  return usable ? status : std::nullopt;
}

// In a child, GNU's runtime would wait for ever for its parent's threads. A team that only reaxis
// has started must not do that to the host's own regions, so it ends before the fork.
void end_our_team() {
  constexpr int kSoftPause = 1;
  if (team != Team::ours || !is_main_thread() || loaded.pause == nullptr) return;
  if (loaded.pause(kSoftPause) == 0) team = Team::unused;
}
const int openmp_fork_handlers = pthread_atfork(end_our_team, nullptr, [] {
  team = Team::lost;
  searching = false;
});

}  // namespace

void detail::use_openmp_team(TeamUse use) { team_use = use; }

std::optional<int> openmp_threads() {
  const OpenMp* const runtime = find_openmp();
  return runtime == nullptr ? std::nullopt : std::optional(runtime->max_threads());
}

bool try_run_on_openmp(int workers, FunctionRef<void(int)> task, int own_threads) {
  // Any other thread would start a team of its own.
  if (team_use == detail::TeamUse::never || team == Team::lost || !is_main_thread()) return false;
  const OpenMp* const runtime = find_openmp();
  if (runtime == nullptr || runtime->level() > 0 || runtime->max_threads() < workers) return false;

  std::optional<ProcessStatus> before;
  if (team == Team::unused && !(before = status_if_usable(*runtime, own_threads))) return false;
  auto body = [&] {
    const int size = runtime->team_size();
    for (int worker = runtime->thread_number(); worker < workers; worker += size) task(worker);
  };
  // The whole team, since GNU's runtime ends the threads that a smaller one leaves out.
  runtime->parallel([](void* data) { (*static_cast<decltype(body)*>(data))(); }, &body, 0, 0);
  if (before) {
    team = process_status().value_or(*before).threads > before->threads ? Team::ours : Team::hosts;
  }
  return true;
}

}  // namespace reaxis
