// Seeded problems of every kind against the reference, on every instruction set of the host.
#include <gtest/gtest.h>

#include <map>

#include "cpu/peeling.hpp"
#include "cpu/schedule.hpp"
#include "reaxis/reaxis.hpp"
#include "support/random_problems.hpp"

namespace reaxis::test {
namespace {

constexpr Strategy kStrategies[] = {Strategy::copy,  Strategy::direct, Strategy::rows,
                                    Strategy::tiles, Strategy::narrow, Strategy::packed};

class EveryIsa : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { set_instruction_set(GetParam()); }
  void TearDown() override { set_instruction_set(instruction_sets().front()); }

  testing::AssertionResult check(const Problem& problem, Placement placement,
                                 const PlanOptions& options) {
    const Plan plan(problem, options);
    ++reached[plan.info().strategy];
    streamed += plan.info().streaming ? 1 : 0;
    return matches_reference(problem, placement,
                             [&](const std::byte* src, std::byte* dst) { plan.run(src, dst); })
           << "\n"
           << plan;
  }

  std::map<Strategy, int> reached;
  int streamed = 0;
};

TEST_P(EveryIsa, ThePlannersOwnChoicesAreExactAndReachEveryStrategy) {
  RandomProblems random(1);
  for (int i = 0; i < 2500; ++i) {
    const Problem problem = random.any(random.pick({100, 2'000, 2'000, 30'000}));
    ASSERT_TRUE(check(problem, random.placement(), {.streaming = random.one_in(2)})) << i;
  }
  for (const Strategy strategy : kStrategies)
    EXPECT_GE(reached[strategy], 10) << to_string(strategy);
  EXPECT_GE(streamed, 200);
}

TEST_P(EveryIsa, ForcedStrategiesAreExact) {
  RandomProblems random(2);
  for (const Strategy strategy : kStrategies) {
    reached.clear();
    for (int i = 0; i < 400; ++i) {
      const Problem problem = random.any(random.pick({500, 10'000}));
      ASSERT_TRUE(
          check(problem, random.placement(), {.strategy = strategy, .streaming = random.one_in(2)}))
          << i;
    }
    EXPECT_GE(reached[strategy], 5) << to_string(strategy);
  }
}

TEST_P(EveryIsa, ManyTilesOnManyThreadsAreExact) {
  RandomProblems random(3);
  for (int i = 0; i < 200; ++i) {
    const Problem problem = random.any(random.pick({300'000, 1'200'000}));
    const PlanOptions options{.threads = static_cast<int>(random.pick({1, 2, 3, 7})),
                              .streaming = !random.one_in(3)};
    ASSERT_TRUE(check(problem, random.placement(), options)) << i;
  }
}

// Each kernel's edges: every small count of rows and columns, at each width that has a kernel.
TEST_P(EveryIsa, EverySmallMatrixIsExact) {
  for (const Index width : {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}) {
    const Index most = width == 1 ? 35 : width <= 4 ? 18 : 9;
    for (Index rows = 2; rows <= most; ++rows) {
      for (const Index columns : {2, 3, 4, 5, 8, 9, 15, 16, 17, 33, 64, 67, 131}) {
        for (const Dims& shape : {Dims{2, rows, columns}, Dims{2, columns, rows}}) {
          const DType dtype = DType::opaque(width);
          const Problem problem =
              lower_permute({shape, dtype}, {{2, shape[2], shape[1]}, dtype}, {0, 2, 1});
          ASSERT_TRUE(check(problem, {1, 3}, {}));
        }
      }
    }
  }
}

TEST_P(EveryIsa, ManyShortAxesOfNarrowElementsAreExact) {
  RandomProblems random(4);
  int detours = 0;
  int gathers = 0;
  for (int i = 0; i < 300; ++i) {
    const DType dtype = DType::opaque(random.between(1, 4));
    Dims shape{random.between(2, 300)};
    while (element_count(shape) < 5000) shape.push_back(random.pick({2, 2, 3, 3, 4, 7}));
    const Dims axes = random.axes(shape.size());
    const Problem problem =
        lower_permute({shape, dtype}, {permuted_shape(shape, axes), dtype}, axes);
    const std::string kernel = Plan(problem).info().kernel;
    detours += kernel.find(", then ") != std::string::npos ? 1 : 0;
    gathers += kernel.find("gathers") != std::string::npos ? 1 : 0;
    ASSERT_TRUE(check(problem, random.placement(), {.streaming = random.one_in(2)})) << i;
  }
  EXPECT_GE(detours, 20);
  EXPECT_GE(gathers, 5);
}

TEST_P(EveryIsa, EveryRunLengthIsExact) {
  for (Index bytes = 1; bytes <= 1100; bytes += bytes < 200 ? 1 : 29) {
    const Problem problem =
        lower_permute({{3, 5, bytes}, kUInt8}, {{5, 3, bytes}, kUInt8}, {1, 0, 2});
    for (const bool streaming : {false, true}) {
      ASSERT_TRUE(check(problem, {5, static_cast<int>(bytes % 61)},
                        {.strategy = Strategy::rows, .streaming = streaming}));
    }
  }
}

TEST_P(EveryIsa, RowsThatCompeteForCacheSetsAreExact) {
  for (const Index width : {1, 2, 4, 8}) {
    const DType dtype = DType::opaque(width);
    for (const Index rows : {64, 75, 259, 300}) {
      const TensorDesc src({rows, 203}, {4096, width}, dtype);
      ASSERT_TRUE(check(lower_permute(src, {{203, rows}, dtype}, {1, 0}), {16, 16}, {}));
      ASSERT_TRUE(
          check(lower_permute(src, {{203, rows}, {4096, width}, dtype}, {1, 0}), {16, 16}, {}));
    }
  }
}

TEST_P(EveryIsa, LongAlignedRowsAtMallocsOffsetAreExact) {
  for (const Index width : {1, 4, 16}) {
    const DType dtype = DType::opaque(width);
    const Index along = 4096 / width;
    for (const Dims& shape : {Dims{along, 64}, Dims{64, along}, Dims{along, along / 4 * 5}}) {
      if (element_count(shape) > 2'000'000) continue;
      const Problem problem = lower_permute({shape, dtype}, {{shape[1], shape[0]}, dtype}, {1, 0});
      ASSERT_TRUE(cpu::peel_for_malloc(simplify(problem)));
      ASSERT_TRUE(check(problem, {16, 16}, {.threads = 2, .streaming = true}));
    }
  }
}

// Rows of whole lines, which is what most streamers need, at every offset within a line.
TEST_P(EveryIsa, TilesThatGoStraightToMemoryAreExact) {
  RandomProblems random(5);
  std::map<std::string, int> streamers;
  for (int i = 0; i < 400; ++i) {
    const Index width = random.pick({1, 2, 4, 8, 16, 48});
    const Index line = std::max<Index>(64 / width, 1);
    Dims shape{random.pick({1, 2, 3, 4, 5, 9, 37}) * line + (random.one_in(5) ? 1 : 0)};
    shape.push_back(random.one_in(8) ? 4096 / width : random.between(1, 9 * line));
    while (element_count(shape) * width < 40'000 && !random.one_in(4)) {
      shape.push_back(random.pick({2, 3, 4, 5, 16}));
    }
    // The first axis becomes the destination's last, and the second is the source's.
    std::swap(shape[1], shape.back());
    Dims axes = random.axes(shape.size());
    std::swap(*std::find(axes.begin(), axes.end(), 0), axes.back());
    const DType dtype = DType::opaque(width);
    const Problem problem =
        lower_permute({shape, dtype}, {permuted_shape(shape, axes), dtype}, axes);
    const PlanOptions options{.threads = static_cast<int>(random.between(1, 3)), .streaming = true};
    const std::string kernel = Plan(problem, options).info().kernel;
    if (kernel.ends_with("straight to memory") && kernel.find("-byte") != std::string::npos) {
      ++streamers[kernel.substr(kernel.find("-byte") - 2)];
    }
    const auto offset = static_cast<int>(random.pick({0, 16, 16, 32, 48, 8, 3}));
    ASSERT_TRUE(check(problem, {random.one_in(2) ? 16 : random.placement().src, offset}, options))
        << i;
  }
  // Transposes of four widths, and gathers of two.
  EXPECT_EQ(streamers.size(), 6U);
  for (const auto& [kernel, count] : streamers) EXPECT_GE(count, 5) << kernel;
}

TEST_P(EveryIsa, PlanesThatGoStraightToMemoryAreExact) {
  RandomProblems random(6);
  int straight = 0;
  for (int i = 0; i < 400; ++i) {
    const DType dtype = DType::opaque(random.pick({1, 2, 4}));
    const Index planes = random.pick({2, 3, 4, 6});
    const bool interleaving = random.one_in(2);
    const Index length = interleaving ? random.between(512, 6000) : 64 * random.between(8, 99);
    const Dims shape = interleaving ? Dims{planes, 3, length} : Dims{3, length, planes};
    const Dims axes = interleaving       ? Dims{1, 2, 0}
                      : random.one_in(2) ? Dims{0, 2, 1}
                                         : Dims{2, 0, 1};
    const Problem problem =
        lower_permute({shape, dtype}, {permuted_shape(shape, axes), dtype}, axes);
    const PlanOptions options{.threads = static_cast<int>(random.between(1, 2)), .streaming = true};
    straight +=
        Plan(problem, options).info().kernel.ends_with("planes, straight to memory") ? 1 : 0;
    const auto offset = static_cast<int>(random.pick({0, 16, 32, 48, 4}));
    ASSERT_TRUE(check(problem, {random.placement().src, offset}, options)) << i;
  }
  EXPECT_GE(straight, 140);
}

TEST_P(EveryIsa, ElementsLargerThanATileAreExact) {
  const DType dtype = DType::opaque(200'001);
  const Problem problem = lower_permute({{2, 3}, dtype}, {{3, 2}, dtype}, {1, 0});
  for (const bool streaming : {false, true}) {
    ASSERT_TRUE(check(problem, {0, 7}, {.streaming = streaming}));
  }
}

// Four heads of 20 halves, packed into five blocks of 16, each go to two padded blocks of their
// own.
Problem straddling_heads(Index rows) {
  Problem problem{{}, DType::opaque(2), DType::opaque(2)};
  const Index block = rows * 32;
  for (Index h = 0; h < 80;) {
    const Index d = h % 20;
    const Index count = std::min({16 - h % 16, 16 - d % 16, 20 - d});
    const Index padding = d + count == 20 ? 12 : 0;
    problem.moves.push_back(
        {h / 16 * block + h % 16 * 2,
         (h / 20 * 2 + d / 16) * block + d % 16 * 2,
         {{3, 5 * block, 8 * block}, {rows, 32, 32}, {count + padding, 2, 2, padding}}});
    h += count;
  }
  return problem;
}

TEST_P(EveryIsa, MovesThatShareLinesRunInOneSweep) {
  const Problem problem = straddling_heads(1001);
  const PlanOptions options{.threads = 2, .streaming = true};
  EXPECT_EQ(cpu::make_schedule(simplify(problem), options, cpu::Passage::any, {}).sweeps.size(),
            1U);
  ASSERT_TRUE(check(problem, {16, 16}, options));
  EXPECT_EQ(streamed, 1);
}

INSTANTIATE_TEST_SUITE_P(Cpu, EveryIsa, testing::ValuesIn(instruction_sets()),
                         [](const auto& isa) { return isa.param; });

}  // namespace
}  // namespace reaxis::test
