#include <gtest/gtest.h>

#include <atomic>
#include <cerrno>
#include <thread>

#include "reaxis/reaxis.hpp"
#include "runtime/machine.hpp"
#include "support/random_problems.hpp"

namespace {
std::atomic<long> allocations{0};
std::atomic<bool> buffers_fail{false};
}  // namespace

extern "C" {
int __real_posix_memalign(void** memory, std::size_t alignment, std::size_t size);
void* __real__Znwm(std::size_t size);

int __wrap_posix_memalign(void** memory, std::size_t alignment, std::size_t size) {
  ++allocations;
  return buffers_fail ? ENOMEM : __real_posix_memalign(memory, alignment, size);
}

// operator new
void* __wrap__Znwm(std::size_t size) {
  ++allocations;
  return __real__Znwm(size);
}
}

namespace reaxis::test {
namespace {

TEST(Allocation, APlanThatRunsAgainAllocatesNothing) {
  RandomProblems random(41);
  for (int i = 0; i < 100; ++i) {
    const Problem problem = random.any(random.pick({100, 10'000, 500'000}));
    const long before_planning = allocations;
    const Plan plan(problem, {.threads = 3, .streaming = random.one_in(2)});
    ASSERT_GT(allocations, before_planning);
    ASSERT_TRUE(matches_reference(problem, {}, [&](const std::byte* src, std::byte* dst) {
      plan(src, dst);
      const long before = allocations;
      plan(src, dst);
      EXPECT_EQ(allocations, before) << plan;
    }));
  }
}

TEST(Allocation, TheFirstCallOnASmallProblemAllocatesNothing) {
  RandomProblems random(42);
  (void)caches();
  for (int i = 0; i < 300; ++i) {
    const Problem problem = random.any(random.pick({100, 4'000}));
    ASSERT_TRUE(matches_reference(problem, {}, [&](const std::byte* src, std::byte* dst) {
      const long before = allocations;
      execute(problem, src, dst, {.threads = 1});
      EXPECT_EQ(allocations, before) << Plan(problem);
    }));
  }
}

TEST(Allocation, ARepeatedCallIsPlannedOnceItHasCostEnoughAndThenAllocatesNothing) {
  const std::vector<std::uint8_t> src(30'000, 1);
  std::vector<float> dst(src.size());
  (void)caches();
  std::vector<int> allocating;
  for (int call = 0; call < 200; ++call) {
    const long before = allocations;
    permute(src.data(), dst.data(), {100, 100, 3}, {2, 0, 1});
    if (allocations != before) allocating.push_back(call);
  }
  ASSERT_EQ(allocating.size(), 1U);
  EXPECT_GT(allocating[0], 2);
}

TEST(Allocation, ManyShapesInACycleAreSeldomPlanned) {
  const std::vector<float> src(10'000, 1.0F);
  std::vector<float> dst(src.size());
  constexpr int kCalls = 60'000;
  int planned = 0;
  for (int call = 0; call < kCalls; ++call) {
    const long before = allocations;
    permute(src.data(), dst.data(), {call % 200 + 400, 16}, {1, 0});
    planned += allocations != before ? 1 : 0;
  }
  EXPECT_LT(planned, kCalls / 50);
}

TEST(Allocation, AFailureIsReportedBeforeAnythingIsWritten) {
  const Bytes src = random_bytes(Index{600} * 600, 1);
  const Bytes before = random_bytes(Index{600} * 600, 2);
  Bytes dst = before;
  const Plan staged = plan({600, 600}, {1, 0}, kUInt8, {.threads = 2, .streaming = true});
  buffers_fail = true;
  // A new thread has no scratch yet.
  std::thread([&] {
    EXPECT_TRUE(refuses([&] { staged(src.data(), dst.data()); }, "cannot allocate",
                        ErrorCode::out_of_memory));
    EXPECT_TRUE(refuses([&] { staged(dst.data(), dst.data()); }, "overlaps its destination",
                        ErrorCode::out_of_memory));
  }).join();
  buffers_fail = false;
  EXPECT_EQ(dst, before);
}

}  // namespace
}  // namespace reaxis::test
