// Kernels that stream whole lines straight to the destination. They need no tile buffer and no
// pump: for each line that they write, they prefetch one of the next tile themselves.
#pragma once

#include "cpu/kernels/kernels.hpp"

namespace reaxis::cpu {

/// The lines of the next tile's source that are still to be prefetched.
struct Feed {
  /// The list may be read this far past its end.
  static constexpr Index kMargin = 32;
  /// The unit of `surplus`.
  static constexpr Index kOne = 256;

  const std::byte* base;
  const Index* next;
  const Index* end;
  /// How many more lines than one are due for each line written.
  Index surplus;
  Index owed;
};

/// A line that has been made, and where it is to be streamed.
struct Waiting {
  const std::byte* line;
  std::byte* target;
};

/// The most lines of one output row that wait together.
inline constexpr Index kMaxDepth = 4;

/// Waiting lines outlast their tile, so that memory does not idle while the next one gets going.
struct Backlog {
  struct Page {
    /// Enough for squares of single bytes, each with a lane's worth of rows as slack.
    alignas(kLineBytes) std::byte lines[kMaxDepth * (kLineBytes + kLaneBytes) * kLineBytes];
    Waiting waiting[kMaxDepth * kLineBytes];
  };

  Page pages[2];
  /// The page that holds lines, and how many.
  int turn;
  Index count;
};

/// What a worker lends to a kernel for one tile.
struct Streams {
  Feed feed;
  Carry* carries;
  Backlog* backlog;
};

/// A sheet whose output rows are whole lines long, and all start at the same lane of a line.
struct StreamedSheet {
  /// Its source rows are in quads, and go on for a line's worth with the first ones again.
  Sheet sheet;
  /// The carry of each output row, for each item of the batch.
  const std::uint16_t* carry_slots;
};

/// Planes of at least two lines. As outputs, they all start at the same place in a line.
struct StreamedPlanes {
  Planes planes;
  /// The carry of each output run, for each item of the batch.
  const std::uint16_t* carry_slots;
};

template <class Work>
using StreamingKernel = void (*)(const Work& work, Batch batch, const std::byte* src,
                                 std::byte* dst, Streams& streams);

/// Each selector returns null if it has no kernel for its arguments.
struct StreamingKernels {
  StreamingKernel<StreamedSheet> (*prompt)(Index width, Index columns);
  StreamingKernel<StreamedSheet> (*lagging)(Index width, Index columns, bool aliased);
  StreamingKernel<StreamedPlanes> (*planes)(Index width, Index planes, bool interleaving);
  /// Its table may be read for a line's worth of words on either side. Each run has a carry.
  StreamingKernel<Gather> (*gather)(Index word_bytes);
  /// Streams what waits.
  void (*drain)(const Backlog& backlog);
};

}  // namespace reaxis::cpu
