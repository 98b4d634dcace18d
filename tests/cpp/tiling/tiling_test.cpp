#include "reaxis/ascend/tiling.hpp"

#include <gtest/gtest.h>

#include <set>

#include "ascend/tiling/run.hpp"
#include "reaxis/permute.hpp"
#include "support/random_problems.hpp"
#include "support/reference.hpp"

namespace reaxis::ascend::planner {
namespace {

testing::AssertionResult runs_exactly(const Tiling& made) {
  const TilingInfo& info = made.info();
  const TensorDesc src(info.shape, info.dtype);
  const TensorDesc dst(permuted_shape(info.shape, info.axes), info.dtype);
  return test::matches_reference(lower_permute(src, dst, info.axes), {},
                                 [&](const std::byte* from, std::byte* to) {
                                   made.run({from, src}, {to, dst});
                                 });
}

TEST(Tiling, GivesTransposeV2ItsFields) {
  const Tiling made =
      tiling_v2({1, 30, 68}, {0, 2, 1}, kFloat16, {.cores = 64, .ub_bytes = 261888});
  EXPECT_EQ(made.info().key, 20);
  EXPECT_EQ(made.info().workspace, 16777216);
  EXPECT_EQ(made.field("inputH16Align"), 32);
  EXPECT_EQ(made.field("inputWAlign"), 80);
  EXPECT_EQ(made.field("hOnce"), 256);
  EXPECT_TRUE(test::refuses([&] { (void)made.field("blkFactor"); }, "blkFactor"));
  EXPECT_TRUE(runs_exactly(made));
}

TEST(Tiling, EveryStrategyStaysWithinItsOperands) {
  const TilingOptions all{.gather = true, .vconv = true};
  std::set<Index> keys;
  for (const Tiling& made :
       {tiling({70001}, {0}, kInt64, {.cores = 2}), tiling({13, 7, 29}, {2, 1, 0}, kInt8),
        tiling({15, 35001}, {1, 0}, kInt64), tiling({701, 803}, {1, 0}, kInt64),
        tiling({130, 121, 33}, {1, 0, 2}, kInt64),
        tiling({9, 9, 9, 9, 9, 9}, reversed_axes(6), kInt64),
        tiling({9001, 31}, {1, 0}, kInt64, all), tiling({301, 205}, {1, 0}, kInt16, all),
        tiling({3, 100, 301}, {0, 2, 1}, kInt32, all)}) {
    EXPECT_TRUE(runs_exactly(made)) << made.info().strategy;
    keys.insert(made.info().key);
  }
  EXPECT_EQ(keys.size(), 9U);
}

// Planning alone, up to the limits: no formula may divide by zero, overflow or lose an element.
TEST(Tiling, SharesOutEveryElementOfAnyShape) {
  test::RandomProblems random(5);
  for (int round = 0; round < 1500; ++round) {
    Dims shape;
    for (Index bits = random.between(1, 44); bits > 0 && shape.size() < 10;) {
      const Index taken = random.between(1, random.one_in(2) ? bits : std::min(bits, Index{6}));
      shape.push_back(random.between(1, Index{1} << taken));
      bits -= taken;
    }
    TilingOptions options{.cores = random.pick({1, 3, 40, 64, 1024}),
                          .ub_bytes = random.pick({64, 100, 4097, 196608, 253952}),
                          .gather = random.one_in(2),
                          .vconv = random.one_in(2),
                          .share_alignment_bytes = random.pick({8, 24, 128, 1 << 20})};
    if (random.one_in(2)) options.small_shape_bytes = *options.ub_bytes + 1;
    const Tiling made =
        tiling(shape, random.axes(shape.size()), DType::opaque(random.pick({1, 2, 4, 8})), options);
    Index total = 0;
    for (const Index elements : made.info().core_elements) {
      ASSERT_GT(elements, 0) << to_string(shape);
      total += elements;
    }
    ASSERT_EQ(total, element_count(shape)) << to_string(shape) << made.info().strategy;
  }
}

class Verify : public testing::Test {
 protected:
  Verify() {
    schedule.deal_tiles({0, 2, 4});
    schedule.buffers = {2, 256, {{{1, 0}, 1}}};
  }
  testing::AssertionResult fails_with(const char* words) {
    return test::refuses([&] { verify(job, schedule); }, words, ErrorCode::unsupported);
  }

  const Job job{{10, 12}, {1, 0}, {12, 10}, 4, 2, 512};
  Schedule schedule{{10, 12}, {5, 8}, {0, 1}};
};

TEST_F(Verify, AcceptsASoundSchedule) { EXPECT_NO_THROW(verify(job, schedule)); }

TEST_F(Verify, CountsTheAlignmentOfRows) {
  schedule.buffers.bytes = 255;  // the elements alone take 160
  EXPECT_TRUE(fails_with("tile 0 of shape [5, 8] on core 0 does not fit: it needs 256 bytes"));
}

TEST_F(Verify, FindsBuffersThatOutgrowTheChips) {
  schedule.buffers.index_bytes = 32;
  EXPECT_TRUE(fails_with("buffers take 544 bytes of 512"));
}

TEST_F(Verify, FindsAnElementThatIsNeverWritten) {
  schedule.core_begin = {0, 2, 3};
  EXPECT_TRUE(fails_with("never writes 20 of 120"));
}

TEST_F(Verify, FindsAnElementThatIsWrittenTwice) {
  schedule.add_region({9, 6}, {1, 1});
  schedule.core_begin = {0, 2, 5};
  EXPECT_TRUE(fails_with("element 69 twice"));
}

}  // namespace
}  // namespace reaxis::ascend::planner
