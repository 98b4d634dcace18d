#include <gtest/gtest.h>

#include <atomic>
#include <cerrno>
#include <thread>

#include "reaxis/reaxis.hpp"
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

TEST(Allocation, ARepeatedOneShotCallAllocatesNothing) {
  const std::vector<float> src(300'000, 1.0F);
  std::vector<float> dst(src.size());
  for (const Dims& shape : {Dims{2, 3, 5}, Dims{30, 100, 100}}) {
    permute(src.data(), dst.data(), shape, {2, 0, 1});
    const long before = allocations;
    permute(src.data(), dst.data(), shape, {2, 0, 1});
    EXPECT_EQ(allocations, before);
  }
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
