// The public calls: results that can be written down, overlap, and bad input.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "core/overlap.hpp"
#include "reaxis/reaxis.hpp"
#include "support/counting.hpp"
#include "support/random_problems.hpp"

namespace reaxis::test {
namespace {

using Ints = std::vector<std::int32_t>;

TEST(Permute, OneLineForDenseBuffers) {
  Ints out(6);
  permute(counting(6).data(), out.data(), {2, 3}, {1, 0});
  EXPECT_EQ(out, (Ints{0, 3, 1, 4, 2, 5}));
  permute(counting(6).data(), out.data(), std::vector<std::size_t>{3, 1, 2}, std::array{-1, 1, 0});
  EXPECT_EQ(out, (Ints{0, 2, 4, 1, 3, 5}));
}

TEST(Permute, TinyDenseBuffersMatchViews) {
  RandomProblems random(7);
  for (int i = 0; i < 500; ++i) {
    const Dims shape = random.shape(200);
    const Dims axes = random.axes(shape.size());
    const Ints in = counting(element_count(shape));
    Ints expected(in.size());
    permute(ConstView(in.data(), shape), View(expected.data(), permuted_shape(shape, axes)), axes);
    Ints out(in.size());
    permute(in.data(), out.data(), shape, axes);
    ASSERT_EQ(out, expected) << to_string(shape) << to_string(axes);
    out = in;
    permute(out.data(), out.data(), shape, axes);
    ASSERT_EQ(out, expected) << "onto itself";
  }
}

TEST(Permute, RankZeroUnitExtentsAndEmptyShapes) {
  const int one = 7;
  int out = 0;
  permute(&one, &out, {}, {});
  EXPECT_EQ(out, 7);
  out = 0;
  permute(&one, &out, Dims::filled(kMaxRank, 1), reversed_axes(kMaxRank));
  EXPECT_EQ(out, 7);
  out = 0;
  permute(&one, &out, {3, 0, 2}, {2, 0, 1});
  EXPECT_EQ(out, 0);
  EXPECT_EQ(permuted_shape({3, 0, 2}, {2, 0, 1}), (Dims{2, 3, 0}));
}

TEST(Permute, ACubeOfDoublesAtEveryOffset) {
  Dims axes{0, 1, 2};
  int offset = 0;
  do {
    const Problem problem = lower_permute({{50, 50, 50}, kFloat64}, {{50, 50, 50}, kFloat64}, axes);
    const Plan streaming(problem, {.streaming = true});
    for (int i = 0; i < 11; ++i, ++offset) {
      ASSERT_TRUE(
          matches_reference(problem, {offset * 7 % 64, offset % 64},
                            [&](const std::byte* src, std::byte* dst) { streaming(src, dst); }));
    }
  } while (std::next_permutation(axes.begin(), axes.end()));
}

TEST(Permute, ACornerOntoItself) {
  Ints matrix = counting(16);
  const View corner(matrix.data(), {3, 3}, {16, 4});
  permute(corner, corner, {1, 0});
  EXPECT_EQ(matrix, (Ints{0, 4, 8, 3, 1, 5, 9, 7, 2, 6, 10, 11, 12, 13, 14, 15}));
}

TEST(Permute, OverlappingOperandsActAsIfTheSourceWereCopiedFirst) {
  RandomProblems random(21);
  for (int i = 0; i < 300; ++i) {
    const Problem problem = random.any(random.pick({200, 20'000}));
    const Range read = source_bytes(problem);
    const Range written = destination_bytes(problem);
    const Index shift = random.between(0, read.size() / 2);
    Bytes memory = random_bytes(read.size() + written.size() + 1, i);
    const Bytes before = memory;
    Bytes expected = memory;
    run_reference(problem, before.data() - read.begin, expected.data() + shift - written.begin);
    execute(problem, memory.data() - read.begin, memory.data() + shift - written.begin);
    ASSERT_EQ(memory, expected) << i;
  }
}

TEST(Permute, SelfOverlapIsDecidedExactly) {
  RandomProblems random(22);
  int overlapping = 0;
  for (int i = 0; i < 3000; ++i) {
    Move move;
    const Index width = random.between(1, 4);
    for (Index rank = random.between(1, 4); rank > 0; --rank) {
      move.axes.push_back({random.between(1, 4), 0, random.between(-40, 40)});
    }
    std::set<Index> bytes;
    for_each_element(move, [&](Index /*from*/, Index to, bool /*padding*/) {
      for (Index byte = 0; byte < width; ++byte) bytes.insert(to + byte);
    });
    const bool overlaps = std::ssize(bytes) < move.element_count() * width;
    overlapping += overlaps ? 1 : 0;
    ASSERT_EQ(destination_overlap(move.axes, width), overlaps ? Overlap::found : Overlap::none)
        << to_string(move) << " of width " << width;
  }
  EXPECT_GT(overlapping, 300);
  EXPECT_LT(overlapping, 2700);
}

TEST(Permute, BadInputIsNamedAndWritesNothing) {
  const Ints in = counting(6);
  Ints out(6, -1);
  const ConstView src(in.data(), {2, 3});
  const View dst(out.data(), {3, 2});
  const Index huge = Index{1} << 40;

  EXPECT_TRUE(refuses([&] { permute(src, dst, {1, 1}); }, "axis 1 is repeated"));
  EXPECT_TRUE(refuses([&] { permute(src, dst, {1, -1}); }, "axis 1 is repeated"));
  EXPECT_TRUE(refuses([&] { permute(src, dst, {2, 0}); }, "axis 2 in axes [2, 0] is out of range"));
  EXPECT_TRUE(refuses([&] { permute(src, dst, {-3, 0}); }, "out of range"));
  EXPECT_TRUE(refuses([&] { permute(src, dst, {0}); }, "rank 2"));
  EXPECT_TRUE(refuses([&] { permute(src, dst, {0, 1}); }, "the destination has shape [3, 2]"));
  EXPECT_TRUE(refuses(
      [&] {
        permute(src, View(out.data(), {3, 2}, {4, 4}), {1, 0});
      },
      "overlaps itself"));
  EXPECT_TRUE(refuses([&] { permute(src, View(out.data(), {3, 2}, Dims{8}), {1, 0}); }, "stride"));
  EXPECT_TRUE(refuses(
      [&] {
        permute(src, View(out.data(), {3, 2}, DType::opaque(2)), {1, 0});
      },
      "int32", ErrorCode::invalid_type));
  EXPECT_TRUE(refuses([&] { permute(src, View(nullptr, {3, 2}, kInt32), {1, 0}); }, "null"));
  EXPECT_TRUE(refuses([&] { permute(src, dst, {1, 0}, {.threads = -1}); }, "threads"));
  EXPECT_TRUE(refuses([&] { permute(in.data(), out.data(), {2, 3}, {1, -1}); }, "repeated"));
  EXPECT_TRUE(refuses([&] { permute(in.data(), out.data(), {2, 3}, {2, 0}); }, "out of range"));
  EXPECT_TRUE(refuses([&] { permute(in.data(), out.data(), {2, 3}, {0}); }, "rank 2"));
  EXPECT_TRUE(refuses([&] { permute(in.data(), out.data(), {-2, 3}, {1, 0}); }, "negative"));
  EXPECT_TRUE(refuses([&] { permute(in.data(), out.data(), {huge, huge}, {1, 0}); }, "overflows"));
  EXPECT_TRUE(refuses(
      [&] {
        permute(ConstView(in.data(), {2, 3}, {4, INT64_MIN}), dst, {1, 0});
      },
      "overflow"));
  EXPECT_TRUE(refuses([&] { permute(in.data(), out.data(), std::vector<int>(65, 1), {}); },
                      "the limit on rank is 64"));
  EXPECT_EQ(out, Ints(6, -1));
}

TEST(Plan, RefusesMovesThatMakeNoSense) {
  const auto plan_of = [](const Axes& axes) { Plan({{Move{0, 0, axes}}, kUInt8, kUInt8}); };
  EXPECT_TRUE(refuses([&] { plan_of({{3, 1, 1, 4}}); }, "padding 4"));
  EXPECT_TRUE(refuses([&] { plan_of({{3, 1, 0}}); }, "overlaps itself"));
  EXPECT_TRUE(refuses([&] { plan_of({{3, INT64_MAX, 1}}); }, "overflow"));
}

TEST(Plan, PrintsItsStrategyTilesAndSplit) {
  const std::string text = to_string(
      plan({8, 2048, 32, 64}, {0, 2, 1, 3}, kFloat16, {.threads = 4, .streaming = false}));
  for (const char* words : {"float16", "[8, 32, 2048, 64]", "strategy   rows", "128-byte runs",
                            "tiles ", "threads    4,", "workspace"}) {
    EXPECT_NE(text.find(words), std::string::npos) << words << " is not in\n" << text;
  }
}

TEST(Plan, UsesTheCallersWorkspaceAndRefusesASmallOne) {
  const Problem problem = lower_permute({{300, 500}, kInt32}, {{500, 300}, kInt32}, {1, 0});
  const Plan staged(problem, {.threads = 2, .streaming = true});
  Bytes workspace(staged.workspace_bytes() + 1);
  EXPECT_TRUE(matches_reference(problem, {16, 16}, [&](const std::byte* src, std::byte* dst) {
    EXPECT_TRUE(refuses(
        [&] {
          staged(src, dst, {.workspace = {workspace.data(), 100}});
        },
        "the workspace has 100 bytes"));
    staged(src, dst, {.workspace = std::span(workspace).subspan(1)});
  }));
  EXPECT_NE(workspace, Bytes(workspace.size()));
}

}  // namespace
}  // namespace reaxis::test
