// Cuts a move into tiles, and gives each axis of a tile its part in a `Block`.
#pragma once

#include "cpu/planner/choice.hpp"

namespace reaxis::cpu {

/// Axes of a move, by number, fastest first.
using Places = PerAxis<int, kMaxMoveRank>;

struct Tiling {
  /// The job's, except that an axis may be reversed.
  Move move;
  /// A tile's extent along each axis.
  PerAxis<Index, kMaxMoveRank> tile;

  /// As a producer sees a tile. The cell is contiguous on both sides; the rows continue it in the
  /// destination, and the columns in the source.
  Places cell;
  Places rows;
  Places columns;
  Places batch;
  /// As a writer sees it: the axes along which the destination continues, and the others.
  Places run;
  Places runs;

  /// A tile has all of every other axis that it has more than one position of. Each of these two is
  /// the last in any list above. Blocks are strips of a tile along `src_cut`, which may be in no
  /// list: then each position is a block.
  int dst_cut = -1;
  int src_cut = -1;

  /// For shuffles: positions of the last row axis in a period of the pattern.
  Index period = 0;
  Index window = 0;

  [[nodiscard]] Index count(const Places& places) const;
  [[nodiscard]] Index elements() const;
  [[nodiscard]] bool is_whole(int axis) const { return tile[axis] == move.axes[axis].extent; }
};

bool contains(const Places& places, int axis);

/// `period` is 0 if the choice is shuffles, and the move has no rows for them.
Tiling tile_job(const Job& job, const Choice& choice);

}  // namespace reaxis::cpu
