// The shapes that a tile could have, and how each would lie in shared memory.
#pragma once

#include "core/function_ref.hpp"
#include "cuda/planner/units.hpp"

namespace reaxis::cuda {

/// One side's view of a tile.
struct BoxSide {
  /// The axes that make up a contiguous row, and those that number the rows. Fastest first.
  Dims run_axes;
  Dims row_axes;
  Index run_units = 1;
  Index rows = 1;
  /// In shared memory, for each axis of the move.
  Dims shared_strides;
  Index shared_offset = 0;
  Index table_offset = 0;
};

struct Box {
  /// Along each axis of the move. It may pass the axis' end, so that a row has whole words.
  Dims extents;
  BoxSide src;
  BoxSide dst;
  Index shared_bytes = 0;
  /// False if both sides share their rows, and so one buffer.
  bool rearranges = true;
};

struct Candidate {
  Box box;
  /// Bytes of the move per tile.
  double useful_bytes;
  /// The time lost to short bursts and to the block's fixed work, as a fraction of a copy's.
  double cost;

  /// With the work of shared memory to rearrange the tile.
  [[nodiscard]] double cost_with(Index wavefronts) const;
  /// The most of that work with which it stays within `limit`.
  [[nodiscard]] double wavefronts_within(double limit) const;
};

/// Offers tiles of up to about `tile_bytes` that fit shared memory, the most promising first. Each
/// is cut along two axes at most. `consider` returns the cost that later tiles must be able to
/// beat.
void search_tiles(const Move& move, Units units, Index tile_bytes,
                  FunctionRef<double(const Candidate&)> consider);

}  // namespace reaxis::cuda
