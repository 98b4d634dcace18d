// A team lasts as long as its process, so each test runs in a new one.
#include <gtest/gtest.h>
#include <omp.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <thread>

#include "runtime/machine.hpp"
#include "runtime/threads.hpp"

namespace reaxis {
namespace {

void in_new_process(void (*test)()) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [test] {
    alarm(60);
    unsetenv("REAXIS_NUM_THREADS");
    unsetenv("OMP_NUM_THREADS");
    omp_set_num_threads(3);
    test();
    _exit(testing::Test::HasFailure() ? 1 : 0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

int size_of_a_region() {
  std::atomic<int> threads = 0;
#pragma omp parallel
  ++threads;
  return threads;
}

bool runs_on_the_team(int workers) {
  const int level = omp_get_level();
  std::atomic<int> tasks = 0;
  std::atomic<int> in_region = 0;
  run_workers(workers, [&](int worker) {
    tasks += 1 << worker;
    in_region += omp_get_level() - level;
  });
  EXPECT_EQ(tasks, (1 << workers) - 1);
  return in_region == workers;
}

bool holds_in_a_child(bool (*condition)()) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    _exit(condition() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

TEST(OpenMp, ATeamThatHasStartedIsShared) {
  in_new_process([] {
    size_of_a_region();
    const Index threads = process_status()->threads;
    EXPECT_TRUE(runs_on_the_team(2));
    EXPECT_TRUE(runs_on_the_team(3));
    EXPECT_EQ(process_status()->threads, threads);
  });
}

TEST(OpenMp, ThePoolServesWhereTheTeamCannot) {
  in_new_process([] {
    size_of_a_region();
    EXPECT_FALSE(runs_on_the_team(4));
    std::thread([] { EXPECT_FALSE(runs_on_the_team(2)); }).join();
#pragma omp parallel
    EXPECT_FALSE(runs_on_the_team(2));
    detail::use_openmp_team(detail::TeamUse::never);
    EXPECT_FALSE(runs_on_the_team(2));
  });
}

TEST(OpenMp, NoTeamIsStartedUnasked) {
  in_new_process([] { EXPECT_FALSE(runs_on_the_team(2)); });
}

TEST(OpenMp, ItsThreadCountLimitsOnlyTheDefault) {
  in_new_process([] {
    omp_set_num_threads(1);
    EXPECT_EQ(num_threads(), 1);
    omp_set_num_threads(kMaxThreads);
    EXPECT_EQ(num_threads(), allowed_cores());
    omp_set_num_threads(1);
    set_num_threads(5);
    EXPECT_EQ(num_threads(), 5);
  });
}

TEST(OpenMp, AChildDoesWithoutItsParentsTeam) {
  in_new_process([] {
    size_of_a_region();
    EXPECT_TRUE(runs_on_the_team(2));
    EXPECT_TRUE(holds_in_a_child([] { return !runs_on_the_team(2); }));
    EXPECT_TRUE(holds_in_a_child([] { return process_status()->is_forked; }));
  });
}

TEST(OpenMp, ATeamThatWeStartedLeavesAChildFreeToHaveOne) {
  in_new_process([] {
    detail::use_openmp_team(detail::TeamUse::always);
    EXPECT_TRUE(runs_on_the_team(2));
    EXPECT_TRUE(holds_in_a_child([] { return size_of_a_region() == 3; }));
    EXPECT_TRUE(runs_on_the_team(2));
  });
}

}  // namespace
}  // namespace reaxis
