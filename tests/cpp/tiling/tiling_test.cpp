#include "reaxis/ascend/tiling.hpp"

#include <gtest/gtest.h>

#include <set>

#include "reaxis/permute.hpp"
#include "support/random_problems.hpp"
#include "support/reference.hpp"

namespace reaxis::ascend {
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

// With one core, each has several tiles.
std::vector<Tiling> double_buffered() {
  const TilingOptions small{.cores = 1, .ub_bytes = 8192, .vconv = true, .small_shape_bytes = 8193};
  const TilingOptions v2{.cores = 1};
  std::vector<Tiling> all{
      tiling({20000}, {0}, kInt8, small), tiling({20, 30, 33}, {1, 0, 2}, kInt8, small),
      tiling({801, 31}, {1, 0}, kInt64, {.cores = 1, .gather = true}),
      tiling({50, 90}, {1, 0}, kInt16, small), tiling({80, 30, 31}, {0, 2, 1}, kInt8, small)};
  for (const DType dtype : {kFloat16, kFloat32}) {
    all.push_back(tiling_v2({40, 60, 64}, {0, 2, 1}, dtype, v2));
    all.push_back(tiling_v2({100, 60, 3}, {1, 0, 2}, dtype, v2));
    all.push_back(tiling_v2({30, 40, 70}, {1, 0, 2}, dtype, v2));
    all.push_back(tiling_v2({4, 5, 6, 16}, {0, 2, 1, 3}, dtype, v2));
  }
  return all;
}

TEST(Kernels, WithTwoBuffersAllButTheFirstLoadOverlap) {
  std::set<Index> keys;
  for (const Tiling& made : double_buffered()) {
    const Profile profile = made.profile();
    EXPECT_EQ(profile.loads, made.info().tile_count) << made.info().key;
    EXPECT_EQ(profile.overlapped_loads, profile.loads - 1) << made.info().key;
    keys.insert(made.info().key);
  }
  EXPECT_EQ(keys.size(), 13U);
}

TEST(Kernels, EveryWaitIsNeeded) {
  const TilingOptions small{.cores = 1, .ub_bytes = 2048, .small_shape_bytes = 2049};
  std::vector<Tiling> all = double_buffered();
  all.insert(all.end(),
             {tiling({3000, 3}, {1, 0}, kInt8, small), tiling({90, 100}, {1, 0}, kInt8, small),
              tiling({4, 4, 4, 4, 4, 4}, reversed_axes(6), kInt8, small),
              tiling_v2({5, 100, 127}, {0, 2, 1}, kFloat16, {.cores = 1}),
              tiling_v2({600, 1, 100}, {0, 2, 1}, kFloat32, {.cores = 1})});
  std::set<Index> keys;
  for (const Tiling& made : all) {
    const Profile whole = made.profile();
    ASSERT_TRUE(whole.findings.empty()) << whole.findings[0].text;
    EXPECT_GE(whole.waits.size(), 2U);
    for (const SourceLine wait : whole.waits) {
      const std::vector<Finding> findings = made.profile(wait).findings;
      ASSERT_FALSE(findings.empty()) << made.info().key << " needs no " << to_string(wait);
      EXPECT_EQ(findings[0].name, "unordered");
    }
    keys.insert(made.info().key);
  }
  EXPECT_EQ(keys.size(), 16U) << "all but SMALL_SHAPE, which has no waits";
}

}  // namespace
}  // namespace reaxis::ascend
