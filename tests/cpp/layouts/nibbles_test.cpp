#include "reaxis/permute.hpp"
#include "reaxis/runtime.hpp"
#include "support/random_problems.hpp"

namespace reaxis::test {
namespace {

testing::AssertionResult runs_exactly(const Problem& problem, Placement placement,
                                      const PlanOptions& options) {
  const Plan plan(problem, options);
  return matches_reference(problem, placement, [&](auto* src, auto* dst) { plan.run(src, dst); });
}

// Strides in any order, with odd gaps; either side may start on the upper half of a byte.
Problem random_nibbles(RandomProblems& random, Index max_elements) {
  const Dims shape = random.shape(max_elements);
  Move move{random.between(0, 1), random.between(0, 1), {}};
  for (const Index extent : shape) {
    move.axes.push_back({extent, 0, 0, random.one_in(6) ? random.between(0, extent) : 0});
  }
  const bool loose = random.one_in(2);
  for (Index Axis::*stride : {&Axis::src_stride, &Axis::dst_stride}) {
    Index step = loose && random.one_in(5) ? random.between(2, 3) : 1;
    for (const Index axis : random.axes(shape.size())) {
      move.axes[axis].*stride = loose && random.one_in(5) ? -step : step;
      if (stride == &Axis::src_stride && loose && random.one_in(10)) move.axes[axis].*stride = 0;
      step = step * std::max<Index>(shape[axis], 1) + (loose ? random.pick({0, 0, 1, 2}) : 0);
    }
  }
  return {{move}, kNibble, kNibble};
}

class Nibbles : public testing::TestWithParam<std::string> {
  void SetUp() override { set_instruction_set(GetParam()); }
  void TearDown() override { set_instruction_set(before_); }

  std::string before_ = instruction_set();
};

INSTANTIATE_TEST_SUITE_P(EachInstructionSet, Nibbles, testing::ValuesIn(instruction_sets()));

TEST_P(Nibbles, RandomMovesMatchTheReference) {
  RandomProblems random(6);
  for (int round = 0; round < 2000; ++round) {
    const Problem problem = random_nibbles(random, round % 40 == 0 ? 1'000'000 : 20'000);
    ASSERT_TRUE(
        runs_exactly(problem, random.placement(), {.threads = 3, .streaming = random.one_in(2)}));
  }
}

// With odd extents, tiles of different threads meet in the middle of bytes.
TEST_P(Nibbles, MatricesAcrossTileEdges) {
  RandomProblems random(7);
  for (const Index rows : {31, 64, 128, 513, 1024, 1101}) {
    for (const Index columns : {3, 65, 512, 1027}) {
      const Problem problem =
          lower_permute({{rows, columns}, kNibble}, {{columns, rows}, kNibble}, {1, 0});
      for (const bool streaming : {false, true}) {
        ASSERT_TRUE(
            runs_exactly(problem, random.placement(), {.threads = 4, .streaming = streaming}));
      }
    }
  }
}

TEST_P(Nibbles, LongRowsAtOddOffsets) {
  const Problem problem{
      {Move{1, 0, {{3, 200'003, 200'001}, {200'001, 1, 1, 70'000}}}}, kNibble, kNibble};
  EXPECT_TRUE(runs_exactly(problem, {}, {.threads = 2}));
}

TEST(NibblePlans, RunInTheWorkspaceThatTheyState) {
  const Problem problem = lower_permute({{900, 700}, kNibble}, {{700, 900}, kNibble}, {1, 0});
  const Plan plan(problem, {.threads = 2});
  EXPECT_EQ(plan.info().strategy, Strategy::tiles);
  Bytes workspace(plan.workspace_bytes());
  EXPECT_TRUE(matches_reference(
      problem, {}, [&](auto* src, auto* dst) { plan.run(src, dst, {.workspace = workspace}); }));
  EXPECT_NE(workspace, Bytes(workspace.size()));
}

TEST(NibblePlans, MoveWholeBytesWherePairsStayTogether) {
  const Plan rows = plan({6, 10, 64}, {1, 0, 2}, kNibble);
  EXPECT_NE(rows.info().kernel.find("pairs"), std::string::npos);
  EXPECT_EQ(rows.info().move.element_count(), 6 * 10 * 64);
}

}  // namespace
}  // namespace reaxis::test
