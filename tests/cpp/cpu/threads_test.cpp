#include <gtest/gtest.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <thread>

#include "reaxis/reaxis.hpp"
#include "runtime/machine.hpp"
#include "runtime/work_shares.hpp"
#include "support/reference.hpp"

namespace reaxis::test {
namespace {

const Problem& large_problem() {
  static const Problem problem = lower_permute({{500, 700}, kInt32}, {{700, 500}, kInt32}, {1, 0});
  return problem;
}

testing::AssertionResult runs_exactly(const Plan& plan) {
  return matches_reference(large_problem(), {16, 16},
                           [&](const std::byte* src, std::byte* dst) { plan(src, dst); });
}

// Whether a task that waits for a second thread gets one.
bool two_threads_meet() {
  std::atomic<int> arrived{0};
  std::atomic<bool> met{false};
  run_workers(2, [&](int worker) {
    ++arrived;
    for (int i = 0; worker == 0 && arrived < 2 && i < 60'000; ++i) usleep(1000);
    if (worker == 0) met = arrived == 2;
  });
  return met;
}

TEST(Threads, EveryItemIsDealtOnce) {
  for (const int workers : {1, 2, 5, 300}) {
    for (const Index count : {0, 1, 7, 1000}) {
      std::vector<std::atomic<int>> visits(count);
      WorkShares shares(count, workers, 3);
      run_workers(std::min(workers, 5), [&](int worker) {
        for (Range items; !(items = shares.claim(worker)).empty();) {
          for (Index i = items.begin; i < items.end; ++i) ++visits[i];
        }
      });
      for (const auto& visit : visits) ASSERT_EQ(visit, 1);
    }
  }
}

TEST(Threads, OnePlanRunsFromManyThreadsAtOnce) {
  const Plan plan(large_problem(), {.threads = 3, .streaming = true});
  std::vector<std::jthread> callers(6);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      for (int i = 0; i < 3; ++i) EXPECT_TRUE(runs_exactly(plan));
    });
  }
}

TEST(Threads, AForkedChildGetsThreadsOfItsOwn) {
  const Plan plan(large_problem(), {.threads = 2});
  ASSERT_TRUE(two_threads_meet());
  const pid_t child = fork();
  if (child == 0) _exit(runs_exactly(plan) && two_threads_meet() ? 0 : 1);
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

TEST(Threads, CallsStillWorkFromAnExitHandler) {
  static constexpr auto kIsExact = [] {
    return static_cast<bool>(matches_reference(
        large_problem(), {},
        [](const std::byte* src, std::byte* dst) { execute(large_problem(), src, dst); }));
  };
  const pid_t child = fork();
  if (child == 0) {
    kIsExact();
    std::atexit([] { _exit(kIsExact() ? 0 : 1); });
    std::exit(2);  // destroys this thread's variables first
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

TEST(Threads, TheCallersSchedulerIsBorrowed) {
  int tasks = 0;
  set_scheduler([&tasks](int count, const std::function<void(int)>& task) {
    for (tasks += count; count > 0; --count) task(count - 1);
  });
  EXPECT_TRUE(runs_exactly(Plan(large_problem(), {.threads = 4, .streaming = true})));
  set_scheduler({});
  EXPECT_TRUE(runs_exactly(Plan(large_problem(), {.threads = 4})));
  EXPECT_EQ(tasks, 4);
}

TEST(Threads, TheAffinityMaskLimitsTheDefault) {
  std::jthread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(allowed_cores(), 1);
  }).join();
}

TEST(Threads, TheTightestLimitsOfTheCgroupsCount) {
  namespace fs = std::filesystem;
  const fs::path root = fs::path(testing::TempDir()) / ("cgroup" + std::to_string(getpid()));
  const auto write = [&](const fs::path& name, const char* text) {
    fs::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  };
  const auto cores = [&](const char* membership) {
    write("membership", membership);
    return cgroup_cores({root / "membership", root});
  };
  write("pod/cpu.max", "250000 100000\n");
  write("pod/job/cpu.max", "max 100000\n");
  write("cpu/cpu.cfs_quota_us", "50000\n");
  write("cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cores("0::/pod/job\n"), 3);
  EXPECT_EQ(cores("0::/elsewhere\n"), std::nullopt);
  EXPECT_EQ(cores("5:cpuset:/\n4:cpu,cpuacct:/docker/1f\n"), 1);
  EXPECT_EQ(cores("5:cpuset:/\n"), std::nullopt);

  const auto memory = [&](const char* membership) {
    write("membership", membership);
    return cgroup_memory({root / "membership", root});
  };
  write("pod/memory.max", "4096\n");
  write("pod/job/memory.max", "max\n");
  write("pod/throttled/memory.high", "1024\n");
  write("memory/memory.limit_in_bytes", "2048\n");
  EXPECT_EQ(memory("0::/pod/job\n"), 4096);
  EXPECT_EQ(memory("0::/pod/throttled\n"), 1024);
  EXPECT_EQ(memory("0::/elsewhere\n"), std::nullopt);
  EXPECT_EQ(memory("7:memory:/docker/1f\n4:cpu:/\n"), 2048);
  fs::remove_all(root);
}

}  // namespace
}  // namespace reaxis::test
