// The moves that layouts, patterns and scenes become, and the C++ calls that run them.
#include <algorithm>
#include <array>
#include <utility>

#include "layouts/random_layouts.hpp"
#include "reaxis/ascend/ascendc.hpp"
#include "reaxis/rearrange.hpp"
#include "support/counting.hpp"

namespace reaxis::test {
namespace {

using enum ascend::TransposeType;

// (destination offset, source offset) in order of the first.
using Writes = std::vector<std::pair<Index, Index>>;
constexpr Index kZero = INT64_MIN;

Writes writes_of(const Problem& problem) {
  Writes writes;
  for (const Move& move : problem.moves) {
    for_each_element(move, [&](Index from, Index to, bool padding) {
      writes.emplace_back(to, padding ? kZero : from);
    });
  }
  std::sort(writes.begin(), writes.end());
  return writes;
}

// From the index formula, for each element of the destination.
Writes expected_writes(const RandomConversion& conversion) {
  const StoredTensor& dst = conversion.dst;
  Writes writes;
  for (Index element = element_count(dst.tensor.shape) - 1; element >= 0; --element) {
    Dims index = Dims::filled(conversion.logical.size(), 0);
    Index rest = element;
    for (const StoredTensor::Digit& digit : dst.digits) {
      index[digit.axis] += rest % digit.extent * digit.weight;
      rest /= digit.extent;
    }
    const bool inside =
        std::equal(index.begin(), index.end(), conversion.logical.begin(), std::less<>());
    writes.emplace_back(dst.offset_of(index), inside ? conversion.src.offset_of(index) : kZero);
  }
  std::sort(writes.begin(), writes.end());
  return writes;
}

TEST(Convert, WritesEachElementOnceFromWhereTheFormulaSays) {
  RandomProblems random(4);
  for (int round = 0; round < 2500; ++round) {
    const RandomConversion conversion(random, kInt16);
    ASSERT_TRUE(writes_of(conversion.lower()) == expected_writes(conversion))
        << conversion.src.tag << " to " << conversion.dst.tag << " of "
        << to_string(conversion.logical);
  }
}

TEST(Convert, RunsAtEveryWidth) {
  RandomProblems random(5);
  for (int round = 0; round < 600; ++round) {
    const DType dtype = round % 2 == 0 ? kNibble : DType::opaque(random.pick({1, 2, 3, 4, 8}));
    const Problem problem = RandomConversion(random, dtype).lower();
    ASSERT_TRUE(matches_reference(problem, random.placement(),
                                  [&](auto* src, auto* dst) { execute(problem, src, dst); }));
  }
}

TEST(Convert, FusesPaddingIntoTheMoveOfTheData) {
  const Problem rgb =
      lower_convert({{8, 3, 7, 7}, kFloat16}, {{8, 1, 7, 7, 16}, kFloat16}, {"NCHW", "NC1HWC0"});
  ASSERT_EQ(rgb.moves.size(), 1U);
  EXPECT_EQ(simplify(rgb.moves[0]).axes.back(), Axis(16, 98, 2, 13));

  // Ragged rows are padding of one axis; only the ragged columns are a second move.
  EXPECT_EQ(
      lower_convert({{5001, 4999}, kInt8}, {{157, 313, 16, 32}, kInt8}, {"ND", "NZ"}).moves.size(),
      2U);
}

TEST(Convert, TakesTheShapeAndC0FromTheDestination) {
  const std::vector<std::uint16_t> matrix = counting<std::uint16_t>(3 * 5, 1);
  std::vector<std::uint16_t> blocks(2 * 16 * 4, 0xFFFF);
  convert({matrix.data(), {3, 5}}, {blocks.data(), {2, 1, 16, 4}}, "ND", "NZ");
  EXPECT_EQ(blocks[4], 6);
  EXPECT_EQ(blocks[64 + 4], 10);
  EXPECT_EQ(blocks[64 + 5], 0);

  std::vector<std::uint16_t> back(matrix.size());
  convert({blocks.data(), {2, 1, 16, 4}}, {back.data(), {3, 5}}, "NZ", "ND");
  EXPECT_EQ(back, matrix);
}

TEST(Convert, RefusesWhatDoesNotFit) {
  EXPECT_TRUE(refuses(
      [] {
        (void)lower_convert({{50, 70}, kInt16}, {{5, 3, 16, 16}, kInt16}, {"ND", "NZ"});
      },
      "axis 1 (M = 50 in blocks of 16) has extent 3, not 4"));
  EXPECT_TRUE(refuses(
      [] {
        (void)Layout("NZ").storage_shape({1, INT64_MAX}, kInt8);
      },
      "overflows"));
  EXPECT_TRUE(refuses(
      [] {
        (void)lower_convert({{1021, 1019}, {2000, 1}, kInt8}, {{1019, 1021}, {2000, 1}, kInt8},
                            {"A1019a", "A1021a"});
      },
      "more than 1024 boxes", ErrorCode::unsupported));
}

TEST(Rearrange, SplitsAndJoinsStridedAxesInOneMove) {
  const Problem problem = lower_rearrange({{6, 4}, {100, -7}, kInt8}, {{8, 3}, {5, 90}, kInt8},
                                          "(a b) c -> (c a) b", {{"a", 2}});
  ASSERT_EQ(problem.moves.size(), 1U);
  EXPECT_EQ(problem.moves[0].axes, (Axes{{4, -7, 10}, {2, 300, 5}, {3, 100, 90}}));
}

TEST(Rearrange, RunsAndChecksTheDestination) {
  const std::vector<std::uint16_t> src = counting<std::uint16_t>(6, 1);
  std::vector<std::uint16_t> dst(6);
  rearrange({src.data(), {6}}, {dst.data(), {6}}, "(g c) -> (c g)", {{"g", 2}});
  EXPECT_EQ(dst, (std::vector<std::uint16_t>{1, 4, 2, 5, 3, 6}));
  EXPECT_TRUE(refuses(
      [&] {
        rearrange({src.data(), {2, 3}}, {dst.data(), {2, 3}}, "a b -> b a");
      },
      "turns [2, 3] into [3, 2]"));
}

TEST(Scenes, StraddlingHeadsShareTheirOuterAxes) {
  for (int number = 3; number <= 6; ++number) {
    for (Index head = 1; head <= 130; ++head) {
      const ascend::Scene scene(ascend::scene_type(number), {2, 47, 30, head});
      const Problem problem = lower_transpose({scene.source_shape(), kFloat16},
                                              {scene.result_shape(), kFloat16}, scene);
      // A period has at most 16 heads, the rest at most 15, and a head is at most five boxes.
      EXPECT_LE(problem.moves.size(), 31U * 5 + 1) << "scene " << number << ", D = " << head;
      for (const Move& move : problem.moves) {
        EXPECT_EQ(move.axes[0], problem.moves[0].axes[0]);
        EXPECT_EQ(move.axes[1], problem.moves[0].axes[1]);
      }
    }
  }
}

TEST(Scenes, KeepTheShapeOfAscendCsCalls) {
  const Dims shape{1, 2, 64, 32};
  std::uint32_t most = 0;
  std::uint32_t least = 0;
  ascend::GetTransposeMaxMinTmpSize(shape, 2, 1, most, least);
  EXPECT_EQ(least, 512U);
  EXPECT_EQ(most, 2048U);
  ascend::ConfusionTransposeTiling tiling;
  ascend::GetTransposeTilingInfo(shape, least, 2, 1, tiling);

  const Index count = element_count(shape);
  const std::vector<std::uint16_t> values = counting<std::uint16_t>(count, 1);
  std::vector<std::uint16_t> result(count);
  const ConstView src(values.data(), {count});
  const View dst(result.data(), {count});
  std::vector<std::uint8_t> tmp(least - 1);
  EXPECT_TRUE(refuses([&] { ascend::Transpose(dst, src, tmp, TRANSPOSE_NZ2ND_0213, tiling); },
                      "511 bytes, but TRANSPOSE_NZ2ND_0213 needs at least 512"));
  EXPECT_TRUE(refuses([&] { ascend::Transpose(dst, src, TRANSPOSE_NZ2NZ_0213, tiling); },
                      "made for TRANSPOSE_NZ2ND_0213"));
  EXPECT_TRUE(refuses([&] { ascend::Transpose(dst, src, TRANSPOSE_NCHW2NHWC, tiling); }, "convert",
                      ErrorCode::unsupported));
  EXPECT_TRUE(refuses(
      [&] {
        ascend::Transpose(dst, {values.data(), {count}, kInt8}, TRANSPOSE_NZ2ND_0213, tiling);
      },
      "made for 2-byte", ErrorCode::invalid_type));
  EXPECT_EQ(result, std::vector<std::uint16_t>(count));

  tmp.resize(least);
  ascend::Transpose(dst, src, tmp, TRANSPOSE_NZ2ND_0213, tiling);
  for (Index i = 0; i < count; ++i) {
    const auto [s, n, d] = std::array{i / 64, i / 32 % 2, i % 32};
    ASSERT_EQ(result[i], values[((n * 2 + d / 16) * 64 + s) * 16 + d % 16]);
  }
  // Without the buffer, and into another type of the same size: the same bits.
  std::vector<std::uint16_t> again(count);
  ascend::Transpose({again.data(), {count}, kFloat16}, src, TRANSPOSE_NZ2ND_0213, tiling);
  EXPECT_EQ(again, result);
}

}  // namespace
}  // namespace reaxis::test
