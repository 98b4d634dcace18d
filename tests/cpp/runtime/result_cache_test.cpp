#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <new>
#include <random>
#include <thread>
#include <vector>

#include "reaxis/error.hpp"
#include "reaxis/runtime.hpp"

namespace reaxis {
namespace {

constexpr Index kMiB = Index{1} << 20;

class ResultCacheTest : public testing::Test {
 protected:
  void SetUp() override {
    empty_cache();
    set_cache_limit(256 * kMiB);
  }
  void TearDown() override { set_cache_limit(limit_); }

 private:
  Index limit_ = cache_limit();
};

std::uintptr_t address_of(const ResultMemory& memory) {
  return reinterpret_cast<std::uintptr_t>(memory.get());
}

// Allocates and frees.
std::uintptr_t use_block(Index bytes) { return address_of(allocate_result(bytes)); }

TEST_F(ResultCacheTest, EverySizeIsAlignedAndWritableToItsEnd) {
  for (const Index bytes : {Index{0}, Index{1}, Index{4097}, kMiB - 1, kMiB, 3 * kMiB + 1}) {
    const ResultMemory memory = allocate_result(bytes);
    EXPECT_EQ(address_of(memory) % (bytes < kMiB ? 64 : 2 * kMiB), 0U);
    const Index capacity = detail::result_capacity(memory.get());
    EXPECT_GE(capacity, bytes);
    EXPECT_LE(capacity, bytes + bytes / 8 + 64);
    std::memset(memory.get(), 1, capacity);
  }
}

TEST_F(ResultCacheTest, KeptPagesAreSplitAndJoined) {
  const std::uintptr_t kept = use_block(8 * kMiB);
  {
    const ResultMemory first = allocate_result(3 * kMiB);
    const ResultMemory second = allocate_result(4 * kMiB);
    EXPECT_EQ(address_of(first), kept);
    EXPECT_EQ(address_of(second), kept + 4 * kMiB);
    EXPECT_EQ(cached_bytes(), kMiB);
  }
  EXPECT_EQ(use_block(8 * kMiB - 5), kept);
  EXPECT_EQ(cached_bytes(), 8 * kMiB);
}

TEST_F(ResultCacheTest, ALargerResultBeginsWithTheKeptPages) {
  std::memset(allocate_result(4 * kMiB).get(), 7, 4 * kMiB);
  const ResultMemory larger = allocate_result(10 * kMiB);
  EXPECT_EQ(cached_bytes(), 0);
  EXPECT_EQ(address_of(larger) % (2 * kMiB), 0U);
  EXPECT_EQ(std::count(larger.get(), larger.get() + 10 * kMiB, std::byte{7}), 4 * kMiB);
}

TEST_F(ResultCacheTest, ResultsOfAnySizesNeverSharePagesOrPassTheLimit) {
  set_cache_limit(100 * kMiB);
  std::mt19937 random(1);
  std::vector<std::pair<ResultMemory, Index>> held(6);
  for (int round = 0; round < 400; ++round) {
    const std::size_t slot = random() % held.size();
    auto& [memory, bytes] = held[slot];
    const auto mark = static_cast<std::byte>(slot + 2);
    for (Index at = 0; at < bytes; at += kMiB / 8) ASSERT_EQ(memory.get()[at], mark) << round;
    memory.reset();
    ASSERT_LE(cached_bytes(), 100 * kMiB);
    bytes = random() % 3 == 0 ? 0 : kMiB + random() % (kMiB << random() % 7);
    memory = allocate_result(bytes);
    ASSERT_EQ(address_of(memory) % (bytes == 0 ? 64 : 2 * kMiB), 0U);
    for (Index at = 0; at < bytes; at += kMiB / 8) memory.get()[at] = mark;
  }
  held.clear();
  empty_cache();
  EXPECT_EQ(cached_bytes(), 0);
}

TEST_F(ResultCacheTest, TheOldestPagesMakeRoom) {
  set_cache_limit(10 * kMiB);
  std::vector<ResultMemory> results;
  for (const Index mebibytes : {2, 3, 4, 6, 11})
    results.push_back(allocate_result(mebibytes * kMiB));
  for (ResultMemory& result : results) result.reset();
  use_block(kMiB / 2);
  EXPECT_EQ(cached_bytes(), 10 * kMiB);
  set_cache_limit(7 * kMiB);
  EXPECT_EQ(cached_bytes(), 6 * kMiB);
}

TEST_F(ResultCacheTest, PagesThatTheSystemWillNotTakeAreNotKept) {
  ResultMemory large = allocate_result(64 * kMiB);
  // The sanitizers make `mlock` do nothing, and an emulator may take any advice.
  if (syscall(SYS_mlock, large.get(), 1) != 0 || madvise(large.get(), 1, MADV_FREE) == 0) {
    GTEST_SKIP() << "no page can be locked";
  }
  unsigned char resident = 0;
  std::byte* const first = large.get();
  large.reset();
  EXPECT_EQ(cached_bytes(), 0);
  EXPECT_NE(mincore(first, 1, &resident), 0) << "it is still mapped";
}

TEST_F(ResultCacheTest, AFailingNewDropsWhatIsKeptBeforeItThrows) {
  use_block(2 * kMiB);
  const std::new_handler on_failure = std::get_new_handler();
  ASSERT_NE(on_failure, nullptr);
  on_failure();
  EXPECT_EQ(cached_bytes(), 0);
  EXPECT_THROW(on_failure(), std::bad_alloc);
}

TEST_F(ResultCacheTest, BadSizesAreErrors) {
  EXPECT_THROW(use_block(-1), Error);
  EXPECT_THROW(use_block(INT64_MAX), Error);
  EXPECT_THROW(set_cache_limit(-1), Error);
}

TEST_F(ResultCacheTest, AFailedAllocationDropsWhatIsKept) {
  use_block(2 * kMiB);
  EXPECT_THROW(use_block(Index{1} << 58), Error);
  EXPECT_EQ(cached_bytes(), 0);
}

TEST_F(ResultCacheTest, ThreadsNeverShareABlock) {
  set_cache_limit(5 * kMiB);
  std::atomic<int> spoiled = 0;
  std::vector<std::thread> threads;
  for (int id = 1; id <= 4; ++id) {
    threads.emplace_back([&spoiled, id] {
      for (int round = 0; round < 50; ++round) {
        const Index bytes = (1 + round % 2) * kMiB;
        const ResultMemory memory = allocate_result(bytes);
        std::memset(memory.get(), id, bytes);
        if (round % 16 == id) empty_cache();
        std::this_thread::yield();
        for (Index at = 0; at < bytes; at += 4096) spoiled += memory.get()[at] != std::byte(id);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(spoiled, 0);
}

TEST_F(ResultCacheTest, AForkFindsTheCacheWholeWhileAnotherThreadUsesIt) {
  std::atomic<bool> done = false;
  std::thread busy([&done] {
    while (!done) {
      use_block(kMiB);
      empty_cache();
      std::this_thread::yield();
    }
  });
  for (int round = 0; round < 20; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      _exit(cached_bytes() == 0 && use_block(kMiB) != 0 && cached_bytes() == kMiB ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  done = true;
  busy.join();
}

}  // namespace
}  // namespace reaxis
