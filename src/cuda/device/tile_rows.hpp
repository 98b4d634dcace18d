// The first phase: one thread for each row of each side works out where the row is, and notes it in
// shared memory. All that depends on the rank happens here, once a row rather than once a vector.
#pragma once

#include "cuda/device/tile.hpp"

namespace reaxis::cuda {

struct Row {
  /// From the operand's pointer.
  Index offset;
  U32 shared;
  /// What is read or written, counted in shared memory: 0 for padding and past a ragged edge.
  U32 bytes;
};

REAXIS_KERNEL_CODE Row find_row(const TiledMove& move, U32 which, U32 tile, U32 number) {
  const TileSide& side = move.sides[which];
  Row row{side.offset, side.shared_offset, 0};
  bool is_used = true;
  U32 first_cut = 0;
  U32 second_cut = 0;
  REAXIS_KEEP_LOOP
  for (U32 a = 0; a < move.outer_rank; ++a) {
    const OuterAxis& axis = move.outer[a];
    const U32 position = axis.tiles.take_digit(tile);
    row.offset += position * axis.steps[which];
    if (which == kSource && position >= axis.tiles_with_source) is_used = false;
    if (a == 0) first_cut = position;
    if (a == 1) second_cut = position;
  }
  const auto positions_left = [&](const TileAxis& axis) {
    const U32 before = axis.cut < 0 ? 0 : axis.cut == 0 ? first_cut : second_cut;
    return axis.bound - static_cast<Index>(U64{before} * axis.size.value);
  };
  REAXIS_KEEP_LOOP
  for (U32 a = 0; a < side.row_rank; ++a) {
    const TileAxis& axis = side.row_axes[a];
    const U32 position = axis.size.take_digit(number);
    row.offset += position * axis.stride;
    row.shared += position * axis.shared_stride;
    if (position >= positions_left(axis)) is_used = false;
  }
  if (const Index left = positions_left(side.run); is_used && left > 0) {
    const U32 positions = left < side.run.size.value ? static_cast<U32>(left) : side.run.size.value;
    row.bytes = positions * side.run_step;
  }
  return row;
}

template <class Memory>
REAXIS_KERNEL_CODE void note_side(const TiledMove& move, U32 which, U32 tile, U32 first,
                                  Memory& memory) {
  REAXIS_KEEP_LOOP
  for (U32 number = first; number < move.sides[which].rows; number += kBlockThreads) {
    memory.step(2 * (number / kBlockThreads) + which);
    const Row row = find_row(move, which, tile, number);
    const auto offset = static_cast<U64>(row.offset);
    memory.store_shared(
        move.sides[which].table_offset + number * kVectorBytes,
        Vector{{static_cast<U32>(offset), static_cast<U32>(offset >> 32), row.shared, row.bytes}});
  }
}

template <class Memory>
REAXIS_KERNEL_CODE void note_rows(const TiledMove& move, U32 tile, U32 thread, Memory& memory) {
  note_side(move, kSource, tile, thread, memory);
  // The destination's rows start with the next warp, so that both sides are found at once.
  const U32 busy = (move.sides[kSource].rows + kWarpSize - 1) / kWarpSize * kWarpSize;
  note_side(move, kDestination, tile, (thread - busy) % kBlockThreads, memory);
}

template <class Memory>
REAXIS_KERNEL_CODE Row noted_row(const TileSide& side, U32 number, Memory& memory) {
  const auto entry = memory.template load_shared<Vector>(side.table_offset + number * kVectorBytes);
  return {static_cast<Index>(U64{entry.word[1]} << 32 | entry.word[0]), entry.word[2],
          entry.word[3]};
}

/// One thread's share of one row. Slots are numbered along the rows, so a warp's are contiguous.
struct Slot {
  Row row;
  U32 column;
};

template <class Memory>
REAXIS_KERNEL_CODE Slot find_slot(const TileSide& side, U32 number, Memory& memory) {
  memory.step(number / kBlockThreads);
  const U32 row = side.slots.row_of(number);
  return {noted_row(side, row, memory), side.slots.column_of(number, row)};
}

}  // namespace reaxis::cuda
