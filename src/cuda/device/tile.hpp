// How the planner describes a tiled move to the staged kernel.
//
// A tile is a box. Each side sees it as rows, each of them one contiguous run.
#pragma once

#include "cuda/device/words.hpp"

namespace reaxis::cuda {

/// A tile has under 2^12 rows, and a move under 2^28 tiles.
inline constexpr U32 kMaxRowAxes = 11;
inline constexpr U32 kMaxOuterAxes = 29;
inline constexpr U32 kMaxPatternSteps = 16;
inline constexpr U32 kMaxPatternShifts = 128;
inline constexpr U32 kMaxCellWords = 4;

inline constexpr U32 kSource = 0;
inline constexpr U32 kDestination = 1;

struct TileAxis {
  Index stride;
  /// Positions from here on are not read (on the source's side) or not written.
  Index bound;
  Divisor size;
  std::uint16_t shared_stride;
  /// 0 or 1 if that outer axis steps from tile to tile along this axis; -1 if one tile holds it.
  std::int16_t cut;
};

/// Numbers a side's slots along its rows. They are under 2^15, so one product finds a slot's row.
struct SlotGrid {
  U32 count;
  U32 reciprocal;
  /// Negated, which saves an instruction for each slot.
  U32 minus_per_row;

  static constexpr SlotGrid of(Index rows, Index per_row) {
    return {static_cast<U32>(rows * per_row),
            static_cast<U32>(((Index{1} << 31) + per_row - 1) / per_row),
            static_cast<U32>(-per_row)};
  }

  [[nodiscard]] REAXIS_KERNEL_CODE U32 row_of(U32 slot) const {
    return high_product(2 * slot, reciprocal);
  }
  [[nodiscard]] REAXIS_KERNEL_CODE U32 column_of(U32 slot, U32 row) const {
    return slot + row * minus_per_row;
  }
};

struct TileSide {
  Index offset;
  /// The slowest axis of the run, and the bytes of shared memory that each position takes.
  TileAxis run;
  U32 run_step;
  /// Where the side's first row lies in shared memory, and where its table of rows does.
  U32 shared_offset;
  U32 table_offset;
  /// A slot is a vector, or in the destination of an epilogue, a group.
  SlotGrid slots;
  U32 rows;
  U32 row_rank;
  TileAxis row_axes[kMaxRowAxes];
};

struct OuterAxis {
  /// On the source's side, and the destination's.
  Index steps[2];
  Divisor tiles;
  /// Later tiles are all padding.
  U32 tiles_with_source;
};

/// Takes a tile from the source's order to the destination's, within shared memory. Each thread
/// moves the item at one pair of offsets, and then again at each of the shifts. The planner deals
/// the pairs to the lanes so that those of a step meet in no bank, on either side.
struct ShufflePattern {
  /// A pair of offsets: the source's in the low half.
  using Offsets = U32;
  static constexpr Offsets kIdle = 0xffffffff;

  /// 0 if the destination's rows can be read where the source's were put.
  U32 steps;
  U32 shift_count;
  /// An item is one word of this size, unless it is a cell.
  U32 item_bytes;
  /// A cell is 1 to 4 words of 4 bytes, whose bytes change places in registers.
  U32 cell_words;
  Offsets cell_offsets[kMaxCellWords];
  /// For each word of the result: bytes from words 0 and 1, from 2 and 3, and from those two.
  U32 cell_selectors[kMaxCellWords][3];
  Offsets shifts[kMaxPatternShifts];
  Offsets lanes[kMaxPatternSteps * kWarpSize];
};

struct TiledMove {
  U32 outer_rank;
  /// If not, what follows a source row in shared memory reaches no destination.
  bool has_padding;
  /// The source's, and the destination's.
  TileSide sides[2];
  /// Fastest first.
  OuterAxis outer[kMaxOuterAxes];
  ShufflePattern pattern;
};

}  // namespace reaxis::cuda
