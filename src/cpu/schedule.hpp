// A problem as one numbered sequence of tiles, ready to be split over threads.
#pragma once

#include <vector>

#include "cpu/tile_program.hpp"
#include "cpu/tiling.hpp"
#include "runtime/machine.hpp"

namespace reaxis::cpu {

/// One loop nest over tiles: of a single move, or of several that share cache lines.
struct Sweep {
  /// Tiles along an axis differ at its ragged end and where its padding begins.
  struct Stretch {
    Index first_tile;
    Index extent;
    Index padding;
  };

  /// The axes that the tiles divide. Any others lie whole in each tile.
  Axes axes;
  std::vector<Index> tile;
  std::vector<std::vector<Stretch>> stretches;  // for each axis
  /// One for each combination of stretches, the last axis varying fastest.
  std::vector<TileProgram> programs;
  TileOrder order;
  Route route;

  Index first_step = 0;
  Index steps = 0;
  Index carries_per_tile = 0;
  Index bytes = 0;
};

/// The scratch memory of one worker.
struct ScratchLayout {
  Index values_bytes = 0;   // 0 unless an epilogue needs its own buffer
  Index results_bytes = 0;  // of each of the two buffers that take turns
  Index backlog_bytes = 0;  // 0 unless there are streamers
  Index carries = 0;

  [[nodiscard]] Index total_bytes() const;
};

struct Schedule {
  std::vector<Sweep> sweeps;
  Index steps = 0;
  int workers = 1;
  /// Steps that a worker claims at a time.
  Index grain = 1;
  ScratchLayout scratch;
  /// The destination pointer should be a multiple of this; see `Streamer::Traits`.
  Index alignment = 1;

  [[nodiscard]] PlanInfo info() const;
  [[nodiscard]] Index workspace_bytes() const;
};

/// The ways that tiles may take to the destination.
enum class Passage : std::uint8_t {
  any,        // for a destination as aligned as the schedule asks
  buffered,   // no streamers, so for one at any address
  converted,  // every tile is staged, so that an epilogue can be applied to it
};

Schedule make_schedule(const Problem& problem, const PlanOptions& options, Passage passage,
                       const Caches& cache);

/// A tile's place.
struct TileRef {
  const TileProgram* program = nullptr;
  const Sweep* sweep = nullptr;
  Index src = 0;
  Index dst = 0;
  Index first_carry = 0;
};

/// The tile of this step; its `program` is null if the step has none.
TileRef locate_tile(const Schedule& schedule, Index step);

}  // namespace reaxis::cpu
