#include "reaxis/compose.hpp"

#include "reaxis/convert.hpp"
#include "reaxis/permute.hpp"
#include "support/random_problems.hpp"

namespace reaxis::test {
namespace {

Problem byte_permutation(const Dims& shape, const Dims& axes) {
  return lower_permute({shape, kUInt8}, {permuted_shape(shape, axes), kUInt8}, axes);
}

// A permutation of some shape of `count` bytes, or of a box in it.
Problem any_cut(RandomProblems& random, Index count) {
  Dims shape;
  for (int tries = 0; tries < 6; ++tries) {
    const Index extent = random.between(2, 16);
    if (count % extent != 0) continue;
    shape.push_back(extent);
    count /= extent;
  }
  shape.push_back(count);
  Problem problem = byte_permutation(shape, random.axes(shape.size()));
  Move& move = problem.moves.front();
  for (int axis = 0; axis < move.axes.size(); ++axis) {
    if (!random.one_in(4)) continue;
    const Index begin = random.between(0, move.axes[axis].extent - 1);
    move = restrict_axis(move, axis, {begin, random.between(begin + 1, move.axes[axis].extent)});
  }
  return problem;
}

TEST(Compose, EqualsOneProblemAfterTheOther) {
  RandomProblems random(17);
  for (int round = 0; round < 1500 && !HasFailure(); ++round) {
    const Index count = random.pick({24, 360, 1001, 2048, 2520, 3840});
    const Problem first = any_cut(random, count);
    const Problem second = any_cut(random, count);
    const Bytes source = random_bytes(count, round);
    Bytes between(count);
    Bytes expected(count);
    Bytes actual(count);
    run_reference(first, source.data(), between.data());
    run_reference(second, between.data(), expected.data());
    run_reference(compose(first, second), source.data(), actual.data());
    EXPECT_TRUE(actual == expected)
        << to_string(first.moves.front()) << " and then " << to_string(second.moves.front());
  }
}

TEST(Compose, MovesDoNotGrowWithTheTensor) {
  const auto moves_for = [](Index heads) {
    const Dims rows{heads * 20, 64};
    const Conversion nz{Layout("ND"), Layout("FRACTAL_NZ")};
    const Problem blocks =
        lower_convert({rows, kUInt8}, {converted_shape(rows, nz, kUInt8), kUInt8}, nz);
    return compose(byte_permutation({20, 64, heads}, {2, 0, 1}), blocks).moves.size();
  };
  EXPECT_LE(moves_for(8), 16);
  EXPECT_LE(moves_for(8000), 16);
}

TEST(Compose, AProblemAndItsInverseAreACopy) {
  const Problem there = byte_permutation({6, 35, 4}, {2, 0, 1});
  EXPECT_EQ(compose(there, invert(there)), simplify(byte_permutation({840}, {0})));
}

TEST(Compose, RefusesWhatItCannotDescribe) {
  const Problem copy = byte_permutation({100}, {0});
  const Problem overlapping{{Move{0, 0, {Axis(10, 2, 10), Axis(10, 3, 1)}}}, kUInt8, kUInt8};
  EXPECT_TRUE(refuses([&] { static_cast<void>(compose(copy, overlapping)); }, "only boxes"));
  const Problem turn = byte_permutation({5003, 5009}, {1, 0});
  EXPECT_TRUE(refuses([&] { static_cast<void>(compose(turn, turn)); }, "which is the limit",
                      ErrorCode::unsupported));
}

}  // namespace
}  // namespace reaxis::test
