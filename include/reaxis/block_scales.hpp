// Whether an operation keeps a quantized weight together with its scales. See docs/recipes.md.
#pragma once

#include <span>

#include "reaxis/move.hpp"

namespace reaxis {

/// A dense tensor, cut into blocks that are numbered in C order. The last of an axis may be short.
struct Blocks {
  Dims shape;
  Dims block;
  /// Of an item of `shape`. It may hold several of a problem's elements, along the last axis.
  int item_bits = 8;
};

/// What becomes of one tensor in another, and the blocks of both.
struct BlockMoves {
  Problem problem;
  Blocks src;
  Blocks dst;
};

/// Whether each element of the weight lands in a block to which one of `scales` brings something
/// from the block that the element left. On each side, the two must have the same grid of blocks.
/// Its time goes with the number of blocks, and it holds nothing for each.
[[nodiscard]] REAXIS_API bool keeps_its_scales(const BlockMoves& weight,
                                               std::span<const BlockMoves> scales);

}  // namespace reaxis
