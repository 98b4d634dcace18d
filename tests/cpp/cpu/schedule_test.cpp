// The planner's arithmetic, on tensors and machines far larger than the test's own.
#include "cpu/schedule.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "core/integer.hpp"
#include "reaxis/permute.hpp"
#include "support/random_problems.hpp"

namespace reaxis::cpu {
namespace {

constexpr Caches kMachines[] = {{},
                                {Index{64} << 10, Index{2} << 20, Index{300} << 20},
                                {Index{16} << 10, Index{128} << 10, Index{1} << 20}};

Schedule schedule_of(const Problem& problem, int threads, const Caches& cache = {}) {
  return make_schedule(simplify(problem), {.threads = threads}, Passage::any, cache);
}

Problem transpose_of(Index rows, Index columns, DType dtype) {
  return lower_permute({{rows, columns}, dtype}, {{columns, rows}, dtype}, {1, 0});
}

// The bytes that each worker writes if none helps another.
std::vector<Index> bytes_by_worker(const Schedule& schedule) {
  std::vector<Index> bytes(schedule.workers);
  for (int worker = 0; worker < schedule.workers; ++worker) {
    const Index end = share_begin(schedule.steps, schedule.workers, worker + 1);
    for (Index step = share_begin(schedule.steps, schedule.workers, worker); step < end; ++step) {
      const TileRef tile = locate_tile(schedule, step);
      if (tile.program == nullptr) continue;
      bytes[worker] += tile.program->bytes;
    }
  }
  return bytes;
}

TEST(Schedule, BalancesOnTwoAndOn128Cores) {
  test::RandomProblems random(31);
  for (int checked = 0; checked < 60;) {
    const Problem problem = random.dense(Index{400} << 20);
    const Index width = problem.src_dtype.width();
    const Index total = problem.moves[0].element_count() * width;
    if (total < Index{100} << 20) continue;
    ++checked;
    for (const int cores : {2, 128}) {
      const Schedule schedule = schedule_of(problem, cores);
      ASSERT_EQ(schedule.workers, cores);
      const std::vector<Index> bytes = bytes_by_worker(schedule);
      EXPECT_EQ(std::accumulate(bytes.begin(), bytes.end(), Index{0}), total);
      // Ragged tiles leave some shares lighter. Their workers then help the others, a grain at a
      // time.
      EXPECT_LE(*std::max_element(bytes.begin(), bytes.end()), total / cores * 3 / 2)
          << to_string(problem.moves[0]);
      EXPECT_LE(schedule.grain * 8 * cores, schedule.steps);
    }
  }
}

TEST(Schedule, CutsAlignedRowsOnCacheLines) {
  for (const DType dtype : {kUInt8, kFloat16, kFloat32, kFloat64, DType::opaque(3)}) {
    const Schedule schedule = schedule_of(transpose_of(Index{64} * 77, 3001, dtype), 128);
    for (Index step = 0; step < schedule.steps; ++step) {
      ASSERT_EQ(locate_tile(schedule, step).dst % kLineBytes, 0) << to_string(dtype);
    }
  }
}

TEST(Schedule, WakesNoThreadForSmallWork) {
  EXPECT_EQ(schedule_of(transpose_of(100, 100, kFloat32), 128).workers, 1);
  EXPECT_LE(schedule_of(transpose_of(512, 512, kFloat32), 128).workers, 16);
}

TEST(Schedule, StreamsOnlyWhatOutgrowsTheCache) {
  const Problem problem = transpose_of(2048, 2048, kFloat32);
  EXPECT_TRUE(schedule_of(problem, 2, kMachines[0]).info().streaming);
  EXPECT_FALSE(schedule_of(problem, 2, kMachines[1]).info().streaming);
}

TEST(Schedule, ScratchStaysUnderOneMebibyteAThread) {
  test::RandomProblems random(32);
  for (int i = 0; i < 400; ++i) {
    const Problem problem = simplify(random.any(Index{1} << random.between(20, 40)));
    if (problem.moves.empty()) continue;
    for (const Caches& cache : kMachines) {
      const Schedule schedule =
          make_schedule(problem, {.threads = 2}, static_cast<Passage>(i % 3), cache);
      ASSERT_LE(schedule.workspace_bytes(), schedule.workers << 20) << to_string(problem.moves[0]);
    }
  }
}

}  // namespace
}  // namespace reaxis::cpu
