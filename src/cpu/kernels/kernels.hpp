// What the kernels of every instruction set take. Plain data only: see simd.hpp for why.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/cache_line.hpp"

namespace reaxis::cpu {

/// The part of a vector within which every instruction set can shuffle.
inline constexpr Index kLaneBytes = 16;

struct Offsets {
  Index src;
  Index out;
};

/// One load of a window of the source, and which of its bytes go where in a window of the output.
struct Term {
  static constexpr std::uint8_t kNoByte = 0x80;
  /// Repeated, if a window is shorter than this.
  alignas(kLineBytes) std::uint8_t picks[kLineBytes];
  Index src;
};

/// How to make `bytes` of output, which are `period` rows, from the source. It is cut into windows,
/// the last of which may overlap the one before. Each is merged from `terms_per_window` terms.
struct ShufflePattern {
  const Term* terms;
  Index terms_per_window;
  Index window;  // a lane, or a line if a register holds one
  Index bytes;
  Index period;
  Index src_step;     // from one row to the next
  bool shares_loads;  // every window's terms have the sources of the first's
};

inline constexpr int kMaxPatchRegisters = 16;

/// The loads or the stores of a `Patch`: a line at each offset, of which a mask picks the bytes.
struct PatchSide {
  /// For loads, the loaded byte that each byte of the groups is. For stores, the byte of the groups
  /// that each stored byte is.
  alignas(kLineBytes) std::uint8_t picks[kLineBytes];
  Index count;
  Index offsets[kMaxPatchRegisters];
  std::uint64_t masks[kMaxPatchRegisters];
};

/// Moves a small box of any shape through `registers`, a power of two. Each is taken as that many
/// groups of bytes, and group j of load i becomes group i of store j.
struct Patch {
  int registers;
  PatchSide loads;
  PatchSide stores;
  /// It is repeated this often at each place. The last step is shorter if that patch is moved back.
  Index repeats;
  Offsets step;
  Offsets last_step;
};

/// How a producer should walk a block, and what it should prefetch.
struct Hints {
  /// Squares go through all columns of about this many rows, and then take the next. With 0 the
  /// kernel decides: all rows, or as many as the processor's own prefetcher follows.
  std::int16_t band = 0;
  /// Squares prefetch this many bytes further along each row, unless that is 0.
  std::int16_t along_rows = 0;
  /// The same for cells and lines, but in the order in which they read: see `Lookahead`.
  std::int16_t lookahead = 0;
  /// The output is not in this core's cache, and should be fetched ahead.
  bool is_far = false;

  friend bool operator==(const Hints&, const Hints&) = default;
};

/// A batch of matrices of cells. For each item, the cell at `src_rows[r] + c * column_step` goes to
/// `out_columns[c] + r * row_step`. With a pattern, that describes the rows instead.
struct Block {
  const std::byte* src;
  std::byte* out;
  const Offsets* items;
  Index item_count;
  const Index* src_rows;
  Index rows;
  const Index* out_columns;
  Index columns;
  Index cell_bytes;
  Index row_step;
  Index column_step;
  /// Unless 0: in any line of columns, all steps of `out_columns` but one at most are this.
  Index even_step = 0;
  const ShufflePattern* pattern = nullptr;
  Hints hints{};
  /// Where `Hints::lookahead` goes on: the first item of a block like this one.
  std::uintptr_t next_src = 0;
};

/// Runs of equal length at `base + offsets[i]`, and how far the memory queue has come through them.
struct RunQueue {
  std::uintptr_t base = 0;
  const Index* next = nullptr;
  const Index* end = nullptr;
  Index bytes = 0;
  /// Bytes of these runs for every `kRateUnit` bytes that a producer makes.
  Index rate = 0;
  Index credit = 0;
  /// The lines that are left of the run in hand.
  std::uintptr_t at = 0;
  std::uintptr_t stop = 0;
};
inline constexpr Index kRateUnit = 256;

/// Keeps the memory busy while a producer shuffles: it prefetches the next tile, and streams the
/// previous block out of its buffer.
struct MemoryQueue {
  RunQueue reads;
  RunQueue writes;
  const std::byte* buffer = nullptr;  // the next run's bytes
  const std::byte* from = nullptr;    // those of the line `writes.at`
  Index pitch = 0;
  /// A run writes the lines that start in its first `owned` bytes. With `continues`, the block
  /// before it has written the bytes up to its first line.
  Index owned = 0;
  bool continues = false;
  bool fetches_near = false;
};

/// `memory_queue` may be null.
using Producer = void (*)(const Block& block, MemoryQueue* memory_queue);

/// A tile of `rows` by `columns` on or above a square's diagonal, and its mirror image.
struct MirroredTiles {
  std::byte* above = nullptr;
  std::byte* below = nullptr;
  Index rows = 0;
  Index columns = 0;
};

/// `count` 4-bit elements, at `first + i * step` nibbles from a pointer.
struct Nibbles {
  Index first;
  Index step;
  Index count;
};

constexpr bool divides_lane(Index cell_bytes) { return kLaneBytes % cell_bytes == 0; }

constexpr bool has_squares(Index cell_bytes) {
  return divides_lane(cell_bytes) || cell_bytes == 3 || cell_bytes == 6;
}

struct Kernels {
  /// Of the widest square.
  Index vector_bytes;
  /// For cells that `has_squares`, and both steps of one cell.
  Producer squares;
  /// The same with streaming stores, if a cell `divides_lane`. Only the lines at the ends of a
  /// column take ordinary ones. The scratch has a line for each column, and `kLineBytes` lines
  /// more.
  void (*lines)(const Block& block, std::byte* scratch, MemoryQueue* memory_queue);
  /// These two have a second form, with streaming stores. It takes output that lies on whole lanes,
  /// or cells of `kAnyAlignmentBytes`.
  Producer cells[2];
  /// Null if the processor cannot shuffle bytes.
  Producer shuffles[2];
  /// Runs a patch at each of `count` places. Null if the processor has no masks.
  void (*patches)(const Patch& patch, const std::byte* src, std::byte* out, const Offsets* places,
                  Index count);
  /// Streams all that is left of `memory_queue.writes`.
  void (*drain)(MemoryQueue& memory_queue);
  /// Does the memory queue's share of work for `made` bytes of output.
  void (*advance)(MemoryQueue& memory_queue, Index made);
  /// Orders streaming stores before what follows.
  void (*fence)();

  /// Exchanges and transposes `tiles`, whose `width` `divides_lane`, and prefetches `next`.
  void (*mirror)(const MirroredTiles& tiles, const MirroredTiles& next, Index pitch, Index width);

  /// Between 4-bit elements and one byte for each. Half of a byte is written atomically, because
  /// its other half may be another thread's.
  void (*unpack)(const std::byte* src, Nibbles run, std::byte* bytes);
  void (*pack)(const std::byte* bytes, std::byte* dst, Nibbles run);
  /// Swaps the high halves of `a` with the low halves of `b`.
  void (*exchange_halves)(std::byte* a, std::byte* b, Index bytes);
};

/// A cell this long loses little by ordinary stores to the lines at its ends.
inline constexpr Index kAnyAlignmentBytes = 2048;

}  // namespace reaxis::cpu
