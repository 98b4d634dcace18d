#include "reaxis/block_scales.hpp"

#include "reaxis/operation.hpp"
#include "support/random_problems.hpp"

namespace reaxis::test {
namespace {

BlockMoves moves_in_blocks(const Operation& operation, const Dims& shape, const Dims& src_block,
                           const Dims& dst_block) {
  const Dims after = operation.result_shape(shape);
  return {
      operation.lower({shape, kUInt8}, {after, kUInt8}), {shape, src_block}, {after, dst_block}};
}

Index blocks_in(Index extent, Index block) { return (extent + block - 1) / block; }

// Some rows of a matrix are kept, and as many rows of its scales as they need, from any row on.
TEST(BlockScales, ASliceKeepsThemExactlyIfEveryRowKeepsItsOwn) {
  RandomProblems random(5);
  int kept = 0;
  for (int round = 0; round < 500; ++round) {
    const Dims shape{random.between(1, 24), random.between(1, 12)};
    const Dims block{random.between(1, 4), random.between(1, 5)};
    const Dims grid{blocks_in(shape[0], block[0]), blocks_in(shape[1], block[1])};
    const Index start = random.between(0, shape[0] - 1);
    const Index count = random.between(1, shape[0] - start);
    const Index entries = blocks_in(count, block[0]);
    const Index first = std::min(start / block[0] + random.between(0, 3) / 3, grid[0] - entries);
    bool expected = true;
    for (Index row = 0; row < count; ++row) {
      expected &= (start + row) / block[0] == first + row / block[0];
    }
    const Operation turn = Operation::permutation(random.one_in(2) ? Dims{0, 1} : Dims{1, 0});
    const BlockMoves weight = moves_in_blocks(Operation::slice(0, start, count).then(turn), shape,
                                              block, turn.result_shape(block));
    const BlockMoves scale =
        moves_in_blocks(Operation::slice(0, first, entries).then(turn), grid, {1, 1}, {1, 1});
    ASSERT_EQ(keeps_its_scales(weight, {&scale, 1}), expected) << "round " << round;
    kept += expected;
  }
  EXPECT_GT(kept, 100);
  EXPECT_LT(kept, 400);
}

TEST(BlockScales, ElementsMayChangePlacesWithinTheirBlock) {
  const BlockMoves scale = moves_in_blocks(Operation::permutation({0}), {2}, {1}, {1});
  const auto keeps = [&](std::string_view pattern) {
    const Operation shuffle = Operation::pattern(pattern, {{"a", 2}, {"b", 2}});
    return keeps_its_scales(moves_in_blocks(shuffle, {8}, {4}, {4}), {&scale, 1});
  };
  EXPECT_TRUE(keeps("(a b c) -> (a c b)"));
  EXPECT_FALSE(keeps("(a b c) -> (b a c)"));
}

}  // namespace
}  // namespace reaxis::test
