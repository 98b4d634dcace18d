// The planner's arithmetic, on tensors and machines far larger than the test's own.
#include <gtest/gtest.h>

#include "core/integer.hpp"
#include "cpu/run/tiled_moves.hpp"
#include "reaxis/permute.hpp"
#include "support/random_problems.hpp"

namespace reaxis::cpu {
namespace {

constexpr Caches kMachines[] = {{},
                                {Index{64} << 10, Index{2} << 20, Index{300} << 20},
                                {Index{16} << 10, Index{128} << 10, Index{1} << 20, true}};

PlanInfo planned(const Problem& problem, int threads, const Caches& cache = {},
                 unsigned variant = 0) {
  std::vector<Job> jobs;
  for (const Move& move : simplify(problem).moves) {
    jobs.push_back({move, problem.src_dtype.width(), problem.dst_dtype.width(),
                    problem.src_dtype != problem.dst_dtype});
  }
  return TiledMoves(jobs, {&active_isa(), cache, {.threads = threads}}, variant).info();
}

Problem transpose_of(Index rows, Index columns, DType dtype) {
  return lower_permute({{rows, columns}, dtype}, {{columns, rows}, dtype}, {1, 0});
}

// The elements that each worker writes if none helps another, as `PlanInfo` describes it.
std::vector<Index> elements_by_worker(const PlanInfo& info) {
  std::vector<Index> elements(info.workers);
  for (Index worker = 0, tile = 0; worker < info.workers; ++worker) {
    for (; tile < share_begin(info.tile_count, info.workers, worker + 1); ++tile) {
      Index size = 1;
      Index rest = tile;
      for (auto axis = info.tile_order.rbegin(); axis != info.tile_order.rend(); ++axis) {
        const Index extent = info.move.axes[*axis].extent;
        const Index step = info.tile[*axis];
        size *= std::min(step, extent - rest % ceil_div(extent, step) * step);
        rest /= ceil_div(extent, step);
      }
      elements[worker] += size;
    }
  }
  return elements;
}

TEST(Tiling, BalancesOnTwoAndOn128Cores) {
  test::RandomProblems random(31);
  for (int checked = 0; checked < 60;) {
    const Problem problem = random.dense(Index{400} << 20);
    const Index total = problem.moves[0].element_count();
    if (total * problem.src_dtype.width() < Index{100} << 20) continue;
    ++checked;
    for (const int cores : {2, 128}) {
      const PlanInfo info = planned(problem, cores);
      ASSERT_EQ(info.workers, cores);
      const std::vector<Index> elements = elements_by_worker(info);
      Index sum = 0;
      for (const Index share : elements) sum += share;
      EXPECT_EQ(sum, info.move.element_count());
      // Ragged tiles leave some shares lighter. Their workers then help the others.
      EXPECT_LE(std::ranges::max(elements), sum / cores * 3 / 2) << to_string(info.move);
    }
  }
}

TEST(Tiling, WakesNoThreadForSmallWork) {
  EXPECT_EQ(planned(transpose_of(100, 100, kFloat32), 128).workers, 1);
  EXPECT_LE(planned(transpose_of(512, 512, kFloat32), 128).workers, 16);
}

TEST(Tiling, StreamsOnlyWhatOutgrowsTheCache) {
  const Problem problem = transpose_of(2048, 2048, kFloat32);
  EXPECT_TRUE(planned(problem, 2, kMachines[0]).streaming);
  Caches large = kMachines[1];
  EXPECT_TRUE(planned(problem, 2, large).streaming);
  EXPECT_FALSE(planned(transpose_of(512, 512, kFloat32), 2, large).streaming);
  large.likes_write_bursts = true;
  EXPECT_FALSE(planned(problem, 2, large).streaming);
}

TEST(Tiling, LeavesAFewLongStreamsToTheProcessorsPrefetcher) {
  const auto prefetches = [](const Problem& problem) {
    return planned(problem, 2).kernel.find("prefetched") != std::string::npos;
  };
  EXPECT_FALSE(prefetches(transpose_of(6, 3'000'000, kFloat32)));
  EXPECT_FALSE(prefetches(transpose_of(4096, 4096, kFloat32)));
  EXPECT_TRUE(prefetches(transpose_of(8192, 8192, kUInt8)));
  EXPECT_TRUE(prefetches(transpose_of(200'000, 64, kFloat32)));
}

TEST(Tiling, AppliesTheRulesOfOneMakerOnlyToItsCores) {
  const auto has = [](const Problem& problem, bool amd, const char* words) {
    const Caches cache{Index{48} << 10, Index{1} << 20, Index{32} << 20, amd};
    return planned(problem, 2, cache).kernel.find(words) != std::string::npos;
  };
  const DType row = DType::opaque(200);
  for (const bool amd : {false, true}) {
    EXPECT_EQ(has(transpose_of(700, 700, row), amd, "looking ahead"), amd);
    // Columns that are 4 KiB apart, or nearly.
    for (const Index rows : {1023, 1024, 1025}) {
      EXPECT_EQ(has(transpose_of(rows, 100, kFloat32), amd, "through a buffer"), amd);
    }
  }
}

TEST(Tiling, ScratchStaysUnderOneMebibyteAThread) {
  test::RandomProblems random(32);
  for (int i = 0; i < 1000; ++i) {
    Problem problem = simplify(random.any(Index{1} << random.between(20, 40)));
    if (problem.moves.empty()) continue;
    if (problem.src_dtype.width() == 1 && random.one_in(2)) {
      problem.dst_dtype = kFloat64;
      for (Move& move : problem.moves) {
        for (Axis& axis : move.axes) axis.dst_stride *= 8;
      }
    }
    for (const Caches& cache : kMachines) {
      const PlanInfo info = planned(problem, 2, cache, i % (1U << kChanges));
      ASSERT_LE(info.workspace_bytes, info.workers << 20) << to_string(problem.moves[0]);
    }
  }
}

}  // namespace
}  // namespace reaxis::cpu
