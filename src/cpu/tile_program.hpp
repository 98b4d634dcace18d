// Everything about one shape of tile that can be worked out before the pointers are known.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "cpu/fill/fill.hpp"
#include "cpu/streaming/streamer.hpp"
#include "cpu/tiling.hpp"

namespace reaxis::cpu {

/// How a schedule's tiles travel.
struct Route {
  Widths widths;
  /// Through a buffer, rather than straight into the destination.
  bool staged = false;
  /// The buffer may be written out with streaming stores.
  bool streaming = false;
  /// Tiles may go by a streamer instead.
  bool unbuffered = false;
  /// The distances between tiles in the destination, or-ed together.
  Index step_bits = 0;
  bool prefetching = false;
  /// An epilogue turns the buffer's values into results.
  bool converting = false;
  const Kernels* kernels = nullptr;
  std::optional<Strategy> preferred;
};

/// Evenly spaced elements of the destination, and where they lie in the buffers.
struct BufferRun {
  Index dst;
  Index count;
  Index values;
  Index results;
};

/// A tile's source as a streamer prefetches it, line by line.
struct FetchLists {
  /// Both end with `Feed::kMargin` entries to spare. This one leaves out the line that a run starts
  /// in, unless the run ends in it too.
  std::vector<Index> continued;
  std::vector<Index> fresh;
  /// The length of the runs, and their distances from the first or-ed together.
  Index run_bytes = 0;
  Index start_bits = 0;
};

struct TileProgram {
  /// What it writes.
  Index bytes = 0;
  /// One for each run that is streamed.
  Index carries = 0;

  /// Either a streamer or fills.
  std::unique_ptr<Streamer> streamer;
  std::vector<std::unique_ptr<Fill>> fills;
  Index fill_work = 0;

  /// For the tile before this one to prefetch.
  FetchLists fetches;
  std::vector<Lines> reads;
  std::vector<Lines> writes;

  // The rest is for staged tiles.
  std::vector<BufferRun> runs;
  Index dst_step = 0;
  /// Empty unless the runs are dense, and long enough to stream.
  std::vector<Piece> pieces;
  Index values_bytes = 0;
  Index results_bytes = 0;
  /// The fills leave gaps, which must hold zeros.
  bool padded = false;
};

/// `parts` holds this tile of each move that runs under the same loop. Returns nothing if there are
/// several and they do not fit one buffer by strides alone.
std::optional<TileProgram> compile_tile(std::span<const Move> parts, const Route& route);

/// The length of the contiguous runs that a simplified move has on one side.
Index contiguous_bytes(const Move& move, Index Axis::*stride, Index width);

}  // namespace reaxis::cpu
