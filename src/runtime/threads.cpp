#include "runtime/threads.hpp"

#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "core/cache_line.hpp"
#include "runtime/float_mode.hpp"
#include "runtime/openmp.hpp"

namespace reaxis {
namespace {

// A sleeping thread takes 20 to 60 us to wake, so it pays to wait about that long for more work.
constexpr std::chrono::microseconds kSpinTime{60};
// But only between calls that follow each other this closely. In a longer gap the caller has other
// work, which may want the cores.
constexpr std::chrono::microseconds kBurstGap{25};
// The caller alone writes less than this before a sleeping thread is of much help.
constexpr Index kMinBytesToWake = Index{2} << 20;

using Task = FunctionRef<void(int)>;

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

template <class Condition>
bool spin_until(Condition condition) {
  constexpr int kChecksPerClockRead = 32;
  if (condition()) return true;
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int i = 0; i < kChecksPerClockRead; ++i) {
      relax();
      if (condition()) return true;
    }
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

#ifdef __linux__
int current_core() { return sched_getcpu(); }

// A thread that is woken while no core is idle, as after another library's parallel work, lands on
// its waker's core, and the two then take turns there for milliseconds.
void move_away_from(int core) {
  cpu_set_t allowed;
  if (core < 0 || current_core() != core || sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
    return;
  }
  cpu_set_t others = allowed;
  CPU_CLR(core, &others);
  if (sched_setaffinity(0, sizeof others, &others) == 0) {
    sched_setaffinity(0, sizeof allowed, &allowed);
  }
}
#else
int current_core() { return -1; }
void move_away_from(int /*core*/) {}
#endif

// One thread and its mailbox. Never destroyed: the thread may outlive `main`.
class alignas(kLineBytes) Helper {
 public:
  explicit Helper(int worker) : worker_(worker) {
    // The new thread inherits a full mask, so signals go to the application's own threads.
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t thread;
    const auto entry = [](void* self) -> void* { static_cast<Helper*>(self)->serve(); };
    started_ = pthread_create(&thread, nullptr, entry, this) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
    if (started_) pthread_detach(thread);
  }

  [[nodiscard]] bool started() const { return started_; }

  /// With `lingers` the thread spins afterwards, in wait for the next task.
  void post(const Task& task, bool lingers) {
    const int core = current_core();
    task_ = task;
    lingers_.store(lingers, std::memory_order_relaxed);
    callers_core_.store(core, std::memory_order_relaxed);
    // If it woke up on this core, it needs a moment to leave.
    if (set(State::posted)) sched_yield();
  }

  /// Takes the task back, unless the thread has begun it.
  bool withdraw() { return state_.load() == State::posted && claim(State::idle); }

  void await_idle() { await(State::idle); }

 private:
  enum class State { idle, posted, running };

  [[noreturn]] void serve() {
    while (true) {
      await(State::posted);
      if (!claim(State::running)) continue;
      (*task_)(worker_);
      set(State::idle);
    }
  }

  bool claim(State next) {
    State expected = State::posted;
    return state_.compare_exchange_strong(expected, next);
  }

  // Returns whether that woke a thread.
  bool set(State state) {
    state_.store(state);
    if (sleepers_.load() == 0) return false;
    const std::lock_guard lock(mutex_);
    changed_.notify_all();
    return true;
  }

  // The helper may come back without its state: a wake-up whose task was withdrawn meanwhile
  // should still leave it spinning, ready for the next one.
  void await(State state) {
    const auto reached = [&] { return state_.load() == state; };
    const auto spins = [&] {
      return state == State::idle || lingers_.load(std::memory_order_relaxed);
    };
    while (!(spins() ? spin_until(reached) : reached())) {
      std::unique_lock lock(mutex_);
      ++sleepers_;
      if (!reached()) changed_.wait(lock);
      --sleepers_;
      lock.unlock();
      if (state == State::posted) move_away_from(callers_core_.load(std::memory_order_relaxed));
    }
  }

  std::atomic<State> state_{State::idle};
  std::atomic<int> sleepers_{0};
  std::atomic<int> callers_core_{-1};
  std::atomic<bool> lingers_{false};
  std::optional<Task> task_;
  int worker_;
  bool started_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
};

class Pool {
 public:
  /// False if another call is using the pool.
  bool try_run(int workers, const Task& task, Index bytes) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    const bool in_burst = std::chrono::steady_clock::now() - last_end_ < kBurstGap;
    const int wanted = in_burst || bytes >= kMinBytesToWake ? workers - 1 : 0;
    grow(wanted);
    const int helping = std::min(wanted, size());
    for (int i = 0; i < helping; ++i) helpers_[i]->post(task, in_burst);
    task(0);
    for (int worker = 1; worker < workers; ++worker) {
      if (worker > helping || helpers_[worker - 1]->withdraw()) task(worker);
    }
    for (int i = 0; i < helping; ++i) helpers_[i]->await_idle();
    last_end_ = std::chrono::steady_clock::now();
    busy_.store(false, std::memory_order_release);
    return true;
  }

  [[nodiscard]] int size() const { return size_.load(std::memory_order_relaxed); }

 private:
  // If the system refuses a thread, the work is shared among those there are.
  void grow(int size) {
    while (size_ < size) {
      std::unique_ptr<Helper> helper(new (std::nothrow) Helper(size_ + 1));
      if (!helper || !helper->started()) return;
      helpers_[size_++] = helper.release();
    }
  }

  std::atomic<bool> busy_{false};
  std::chrono::steady_clock::time_point last_end_;
  std::atomic<int> size_{0};
  Helper* helpers_[kMaxThreads] = {};

  friend void forget_threads();
};

constinit Pool pool;

// Schedulers are kept for ever, since another thread may still be inside a replaced one.
struct SchedulerNode {
  Scheduler scheduler;
  const SchedulerNode* previous;
};
constinit std::atomic<const SchedulerNode*> current_scheduler{nullptr};

// A forked child has none of its parent's threads.
void forget_threads() {
  pool.size_ = 0;
  pool.busy_.store(false);
}
const int pool_fork_handler = pthread_atfork(nullptr, nullptr, forget_threads);

}  // namespace

void run_workers(int workers, Task task, Index bytes) {
  if (workers > 1) {
    const auto as_the_caller = [task, mode = float_mode()](int worker) {
      const std::uint64_t own = float_mode();
      if (own != mode) set_float_mode(mode);
      task(worker);
      if (own != mode) set_float_mode(own);
    };
    const Task shared = as_the_caller;
    const SchedulerNode* node = current_scheduler.load(std::memory_order_acquire);
    if (node != nullptr && node->scheduler) {
      node->scheduler(workers, std::cref(shared));
      return;
    }
    if (try_run_on_openmp(workers, shared, pool.size()) || pool.try_run(workers, shared, bytes)) {
      return;
    }
  }
  for (int worker = 0; worker < workers; ++worker) task(worker);
}

void set_scheduler(Scheduler scheduler) {
  auto* node = new SchedulerNode{std::move(scheduler), current_scheduler.load()};
  while (!current_scheduler.compare_exchange_weak(node->previous, node)) {
  }
}

}  // namespace reaxis
