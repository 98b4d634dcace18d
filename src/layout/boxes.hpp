// Lowers one logical axis, which either side may have cut into blocks, to boxes; and the boxes of
// all axes to moves.
#pragma once

#include <vector>

#include "reaxis/move.hpp"

namespace reaxis::layout {

/// Position `p` lies `p / block * stride` in, plus wherever the next level puts `p % block`.
struct Level {
  Index block;
  Index stride;
  /// In a destination: the next level goes on for this many zeros after each block.
  Index fill = 0;
};

/// Outermost first. The last level has a block of 1; an axis of extent 1 needs none.
using Addressing = std::vector<Level>;

/// The part of a move that one logical axis supplies.
struct Box {
  Index src_offset = 0;
  Index dst_offset = 0;
  std::vector<Axis> axes;
};
using Boxes = std::vector<Box>;

/// The position at which each side begins.
struct Starts {
  Index src = 0;
  Index dst = 0;
};

/// Boxes that together take `count` positions from `src` to `dst`, and write `padding` zeros after
/// them.
Boxes cut_axis(const Addressing& src, const Addressing& dst, Index count, Index padding,
               Starts starts = {});

/// Without the levels that only continue the next one: FRACTAL_NZ's rows are evenly spaced, though
/// they are stored in blocks of 16. Never empty.
Addressing merged(const Addressing& levels);

[[noreturn]] void refuse_too_many_moves();

/// One move for each way to choose a box of every axis. An axis with one box is therefore the
/// same in all moves, which lets a back end run them under one loop.
std::vector<Move> combine(const std::vector<Boxes>& axes);

}  // namespace reaxis::layout
