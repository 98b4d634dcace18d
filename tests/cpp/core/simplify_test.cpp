// Each rewrite is tested by its law: the move still pairs the same sources with the same
// destinations, and has the form that the rewrite promises.
#include "core/simplify.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <optional>

#include "core/integer.hpp"
#include "core/overlap.hpp"
#include "core/through_buffer.hpp"
#include "reaxis/permute.hpp"
#include "support/random_problems.hpp"

namespace reaxis::test {
namespace {

// From each destination offset to its source offset; none for padding.
using Pairs = std::map<Index, std::optional<Index>>;

Pairs pairs_of(const Move& move) {
  Pairs pairs;
  for_each_element(move, [&](Index from, Index to, bool padding) {
    pairs[to] = padding ? std::nullopt : std::optional(from);
  });
  return pairs;
}

template <class Check>
void for_random_moves(Check check) {
  RandomProblems random(11);
  for (int i = 0; i < 600 && !testing::Test::HasFailure(); ++i) {
    const Problem problem = random.any(600);
    for (const Move& move : problem.moves) {
      SCOPED_TRACE(to_string(move));
      if (move.element_count() > 0) check(move, problem.src_dtype.width());
    }
  }
}

template <class Holds>
void expect_law(void (*rewrite)(Move&), Holds holds) {
  for_random_moves([&](const Move& move, Index /*width*/) {
    Move rewritten = move;
    rewrite(rewritten);
    EXPECT_EQ(pairs_of(rewritten), pairs_of(move));
    for (int i = 0; i < rewritten.axes.size(); ++i) EXPECT_TRUE(holds(rewritten.axes, i));
  });
}

TEST(Simplify, DroppingUnitAxes) {
  expect_law(drop_unit_axes,
             [](const Axes& axes, int i) { return axes[i].extent > 1 || axes[i].padding == 1; });
}

TEST(Simplify, MakingTheDestinationAscend) {
  expect_law(make_destination_ascend, [](const Axes& axes, int i) {
    return axes[i].dst_stride >= 0 || axes[i].padding > 0;
  });
}

TEST(Simplify, SortingByDestination) {
  expect_law(sort_by_destination, [](const Axes& axes, int i) {
    return i == 0 || magnitude(axes[i - 1].dst_stride) >= magnitude(axes[i].dst_stride);
  });
}

TEST(Simplify, MergingNeighbours) {
  expect_law(merge_neighbours, [](const Axes& axes, int i) {
    return i == 0 || axes[i].padding > 0 ||
           axes[i - 1].src_stride != axes[i].extent * axes[i].src_stride ||
           axes[i - 1].dst_stride != axes[i].extent * axes[i].dst_stride;
  });
}

TEST(Simplify, AllTogetherKeepThePairsAndReachAFixedPoint) {
  for_random_moves([](const Move& move, Index /*width*/) {
    const Move simple = simplify(move);
    EXPECT_EQ(pairs_of(simple), pairs_of(move));
    EXPECT_EQ(simplify(simple), simple);
  });
}

TEST(Simplify, ChannelsLastIsABatchOfMatrices) {
  const Problem problem =
      lower_permute({{8, 3, 1, 20, 10}, kFloat32}, {{8, 1, 20, 10, 3}, kFloat32}, {0, 2, 3, 4, 1});
  const Axes expected{{8, 2400, 2400}, {200, 4, 12}, {3, 800, 4}};
  EXPECT_EQ(simplify(problem.moves[0]).axes, expected);
}

TEST(Move, ItsTwoRestrictionsMakeUpTheWhole) {
  for_random_moves([](const Move& move, Index /*width*/) {
    for (int axis = 0; axis < move.axes.size(); ++axis) {
      const Index extent = move.axes[axis].extent;
      Pairs both = pairs_of(restrict_axis(move, axis, {0, extent / 2}));
      both.merge(pairs_of(restrict_axis(move, axis, {extent / 2, extent})));
      EXPECT_EQ(both, pairs_of(move));
    }
  });
}

TEST(Move, ItsRangesAreTight) {
  for_random_moves([](const Move& move, Index width) {
    const Pairs pairs = pairs_of(move);
    EXPECT_EQ(destination_range(move, width),
              (Range{pairs.begin()->first, pairs.rbegin()->first + width}));
    std::vector<Index> sources;
    for (const auto& [to, from] : pairs) {
      if (from) sources.push_back(*from);
    }
    std::sort(sources.begin(), sources.end());
    EXPECT_EQ(source_range(move, width),
              sources.empty() ? Range{} : (Range{sources.front(), sources.back() + width}));
  });
}

TEST(Move, GoingThroughABufferChangesNothing) {
  RandomProblems random(12);
  for (int i = 0; i < 300; ++i) {
    const Problem problem = random.any(2000);
    const BufferedProblem parts = through_buffer(problem);
    Bytes buffer(parts.bytes);
    ASSERT_TRUE(matches_reference(problem, {}, [&](const std::byte* src, std::byte* dst) {
      run_reference(parts.gather, src, buffer.data());
      run_reference(parts.scatter, buffer.data(), dst);
    }));
  }
}

}  // namespace
}  // namespace reaxis::test
