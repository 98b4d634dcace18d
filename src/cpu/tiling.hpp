// How a move is cut into tiles, and the order in which they are visited. Arithmetic only.
#pragma once

#include <vector>

#include "reaxis/move.hpp"

namespace reaxis::cpu {

/// What a tile should be like. "Runs" are its contiguous stretches on either side.
struct TileGoal {
  Index src_run_bytes;
  Index dst_run_bytes;
  /// A tile grows to `min_bytes` even if its runs are long enough, and never past `max_bytes`.
  Index min_bytes;
  Index max_bytes;
};

struct Widths {
  Index src;
  Index dst;

  [[nodiscard]] Index larger() const { return src > dst ? src : dst; }
};

/// The tile's extent along each axis. `cell_bytes` is what one position of `axes` holds.
std::vector<Index> choose_tile(const Axes& axes, Widths widths, Index cell_bytes,
                               const TileGoal& goal);

/// One level of the loop nest over tiles: `count` steps of `tiles_per_step` tiles along `axis`.
struct TileLoop {
  int axis;
  Index count;
  Index tiles_per_step;
};

/// The innermost loops form a panel, which reads on along the same source rows. The loops around it
/// follow the destination, so that each panel continues the runs that the last one wrote.
struct TileOrder {
  std::vector<TileLoop> loops;  // fastest first
  Index panel_steps = 1;

  /// An axis that is cut into panels may step past its end; such steps have no tile.
  [[nodiscard]] Index steps() const;
};

TileOrder order_tiles(const Axes& axes, const std::vector<Index>& tile, Widths widths,
                      Index max_panel_steps);

}  // namespace reaxis::cpu
