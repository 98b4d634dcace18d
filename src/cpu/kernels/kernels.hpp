// The boundary between the planner and the code that is compiled per instruction set. Kernels see
// bytes, offsets and counts, never types. "Out" is the tile buffer or the destination itself.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/kernels/pump.hpp"

namespace reaxis::cpu {

/// Shuffles work within lanes of this size, on every instruction set.
inline constexpr int kLaneBytes = 16;

struct Offsets {
  Index src;
  Index out;
};

/// A kernel does its work once at each of these offsets.
struct Batch {
  const Offsets* offsets;
  Index count;
};

/// A matrix to transpose. Element `c` of source row `r` becomes element `r` of output row `c`.
/// Rows are found through tables, so that a group of short axes acts as one long axis.
struct Sheet {
  const Index* src_rows;
  const Index* out_rows;
  Index rows;
  Index columns;
};

inline constexpr int kQuad = 4;

struct SheetTraits {
  /// The source rows compete for a few cache sets.
  bool aliased = false;
  /// On both sides, the `kQuad` rows from any at which a block may start are spaced like the first.
  bool quads = false;
};

/// A few planes of `length` elements on one side, and the same interleaved on the other.
struct Planes {
  const Index* offsets;
  Index length;
};

/// Runs of `bytes` bytes that are copied whole.
struct Runs {
  const Offsets* offsets;
  Index count;
  Index bytes;
};

/// A run of the output, at least a line long, and the source of each of its words.
struct Gather {
  const std::int32_t* sources;
  Index words;
};

/// A lane's worth of source, and where its bytes go; `kNoByte` contributes a zero.
struct ShuffleTerm {
  static constexpr std::uint8_t kNoByte = 0x80;
  Index src;
  std::uint8_t picks[kLaneBytes];
};

/// A small cell whose output lanes are each merged from `terms_per_lane` terms. It is repeated
/// `cells` times, `step` apart, except that the last one lies at `last`.
struct Shuffle {
  const Index* out_lanes;
  const ShuffleTerm* terms;
  Index lanes;
  Index terms_per_lane;
  Index cells;
  Offsets step;
  Offsets last;
};

/// `pump` may be null.
template <class Work>
using Kernel = void (*)(const Work& work, Batch batch, const std::byte* src, std::byte* out,
                        Pump* pump);

/// The fewest rows and columns that a sheet may have: what one lane holds, once the width is
/// rounded up to a power of two.
constexpr Index min_sheet_side(Index width) {
  return width <= 2 ? 16 / width : width <= 4 ? 4 : width <= 8 ? 2 : 1;
}

/// The shortest planes that the interleaving kernels take.
constexpr Index min_plane_length(Index width, Index planes) {
  return kLaneBytes / width * (planes % 2 == 0 ? 1 : 2);
}

struct StreamingKernels;

/// One instruction set's kernels. Each selector returns null if it has none for its arguments.
struct Kernels {
  Kernel<Sheet> (*transpose)(Index width, Index rows, Index columns, SheetTraits traits);
  /// For output rows that compete for a few cache sets.
  Kernel<Sheet> (*transpose_aliased)(Index width, Index rows, Index columns);
  Kernel<Planes> (*interleave)(Index width, Index planes);
  Kernel<Planes> (*deinterleave)(Index width, Index planes);
  Kernel<Shuffle> (*shuffle)(Index terms_per_lane);
  Kernel<Gather> (*gather)(Index word_bytes);
  Kernel<Runs> (*copy_runs)(Index bytes);
  const StreamingKernels* streaming;

  /// Notes that `work` more bytes of the tile are done, and does that share of the pump's jobs.
  void (*advance)(Pump& pump, Index work);
  /// Does all that is left of them.
  void (*finish)(Pump& pump);
  /// Writes out what the carries hold, and makes this thread's streaming stores visible.
  void (*finish_streaming)(const Carry* carries, Index count);
  /// `memcpy`, without the tenfold cliff that the C library's has on AMD at some distances.
  void (*copy)(std::byte* to, const std::byte* from, Index bytes);
  /// `memcpy` that bypasses the cache.
  void (*stream_copy)(std::byte* to, const std::byte* from, Index bytes);
};

namespace baseline {
extern const Kernels kernels;
}
namespace avx2 {
extern const Kernels kernels;
}

}  // namespace reaxis::cpu
