// The last phase: the destination's rows leave shared memory.
#pragma once

#include "cuda/device/tile_rows.hpp"

namespace reaxis::cuda {

/// `count` bytes, at most 16, from any place in shared memory.
template <class Memory>
REAXIS_KERNEL_CODE Vector shared_window(U32 at, U32 count, Memory& memory) {
  const U32 skipped = at % kVectorBytes;
  const auto low = memory.template load_shared<Vector>(at - skipped);
  Vector high{};
  if (skipped + count > kVectorBytes) {
    high = memory.template load_shared<Vector>(at - skipped + kVectorBytes);
  }
  return window(low, high, skipped);
}

/// Beyond the steps of the pass over a tile's whole vectors.
inline constexpr U32 kFirstEndStep = 64;

/// The bytes of a row that come before its first 16-byte boundary.
REAXIS_KERNEL_CODE U32 head_bytes(const std::byte* row) {
  return (kVectorBytes - misalignment(row)) % kVectorBytes;
}

/// Cuts each row on its own 16-byte boundaries, and writes the whole vectors.
template <bool kAligned, class Memory>
REAXIS_KERNEL_CODE void store_whole_vectors(const TileSide& side, std::byte* dst, U32 thread,
                                            Memory& memory) {
  REAXIS_KEEP_LOOP
  for (U32 number = thread; number < side.slots.count; number += kBlockThreads) {
    const Slot slot = find_slot(side, number, memory);
    std::byte* start = displaced(dst, slot.row.offset);
    const U32 begin = slot.column * kVectorBytes + (kAligned ? 0 : head_bytes(start));
    if (begin + kVectorBytes > slot.row.bytes) continue;
    const U32 at = slot.row.shared + begin;
    memory.store(start + begin, kAligned ? memory.template load_shared<Vector>(at)
                                         : shared_window(at, kVectorBytes, memory));
  }
}

/// The bytes of a row up to its first 16-byte boundary, or without one, its most aligned place.
REAXIS_KERNEL_CODE U32 rising_bytes(const std::byte* row, U32 bytes) {
  if (head_bytes(row) <= bytes) return head_bytes(row);
  const U32 begin = misalignment(row);
  const U32 differing = begin ^ (begin + bytes);
  const U32 below = differing >= 8 ? 7 : differing >= 4 ? 3 : differing >= 2 ? 1 : 0;
  return ((begin + bytes) & ~below) - begin;
}

/// Writes what is left at both ends of each row. A pass of its own keeps all its lanes busy.
template <class Memory>
REAXIS_KERNEL_CODE void store_row_ends(const TileSide& side, std::byte* dst, U32 thread,
                                       Memory& memory) {
  using U8 = std::uint8_t;
  using U16 = std::uint16_t;
  REAXIS_KEEP_LOOP
  for (U32 number = thread; number < side.rows; number += kBlockThreads) {
    memory.step(kFirstEndStep + 2 * (number / kBlockThreads));
    const Row row = noted_row(side, number, memory);
    std::byte* start = displaced(dst, row.offset);
    const U32 head = rising_bytes(start, row.bytes);
    if (head != 0) {
      const auto first = memory.template load_shared<Vector>(row.shared);
      store_pieces<U8, U16, U32, U64>(start, first, head, memory);
    }
    memory.step(kFirstEndStep + 2 * (number / kBlockThreads) + 1);
    if (const U32 tail = (row.bytes - head) % kVectorBytes; tail != 0) {
      const U32 begin = row.bytes - tail;
      const Vector last = shared_window(row.shared + begin, tail, memory);
      store_pieces<U64, U32, U16, U8>(start + begin, last, tail, memory);
    }
  }
}

/// With `aligned`, all rows start and end on 16-byte boundaries.
template <class Memory>
REAXIS_KERNEL_CODE void store_rows(const TileSide& side, std::byte* dst, bool aligned, U32 thread,
                                   Memory& memory) {
  if (aligned) return store_whole_vectors<true>(side, dst, thread, memory);
  store_whole_vectors<false>(side, dst, thread, memory);
  store_row_ends(side, dst, thread, memory);
}

}  // namespace reaxis::cuda
