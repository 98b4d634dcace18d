// The last phase: the destination's rows leave shared memory.
#pragma once

#include "cuda/device/epilogue.hpp"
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

/// The bytes of a row that come before its first 16-byte boundary.
REAXIS_KERNEL_CODE U32 head_bytes(const std::byte* row) {
  return (kVectorBytes - misalignment(row)) % kVectorBytes;
}

/// Cuts each row on its own 16-byte boundaries, and writes the whole vectors.
template <bool kAligned, class Memory>
REAXIS_KERNEL_CODE void store_whole_vectors(const TileSide& side, std::byte* dst, U32 thread,
                                            Memory& memory) {
  REAXIS_KEEP_LOOP
  for (U32 number = thread; number < slot_count(side); number += kBlockThreads) {
    const Slot slot = find_slot(side, number, memory);
    std::byte* start = displaced(dst, slot.row.offset);
    const U32 begin = slot.column * kVectorBytes + (kAligned ? 0 : head_bytes(start));
    if (begin + kVectorBytes > slot.row.bytes) continue;
    const U32 at = slot.row.shared + begin;
    memory.store(start + begin, kAligned ? memory.template load_shared<Vector>(at)
                                         : shared_window(at, kVectorBytes, memory));
  }
}

/// Writes what is left at both ends of each row. A pass of its own keeps all its lanes busy.
template <class Memory>
REAXIS_KERNEL_CODE void store_row_ends(const TileSide& side, std::byte* dst, U32 thread,
                                       Memory& memory) {
  // Beyond the steps of the pass before.
  constexpr U32 kFirstStep = 64;
  REAXIS_KEEP_LOOP
  for (U32 number = thread; number < 2 * side.rows; number += kBlockThreads) {
    memory.step(kFirstStep + number / kBlockThreads);
    const bool is_head = number < side.rows;
    const Row row = noted_row(side, is_head ? number : number - side.rows, memory);
    std::byte* start = displaced(dst, row.offset);
    const U32 head = least(head_bytes(start), row.bytes);
    const U32 count = is_head ? head : (row.bytes - head) % kVectorBytes;
    const U32 begin = is_head ? 0 : row.bytes - count;
    if (count == 0) continue;
    store_part(start + begin, shared_window(row.shared + begin, count, memory), count, memory);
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

/// A thread computes a group of elements at a time, and writes it whole where it can.
template <class Src, class Dst, class Memory>
REAXIS_KERNEL_CODE void compute_rows(const TileSide& side, std::byte* dst, const Epilogue& epilogue,
                                     U32 thread, Memory& memory) {
  using Whole = Group<Src, Dst>;
  REAXIS_KEEP_LOOP
  for (U32 number = thread; number < slot_count(side); number += kBlockThreads) {
    const Slot slot = find_slot(side, number, memory);
    const U32 begin = slot.column * Whole::kCount;
    const U32 end = least(begin + Whole::kCount, slot.row.bytes / sizeof(Src));
    if (begin >= end) continue;
    std::byte* row = displaced(dst, slot.row.offset);
    ChannelCursor cursor(epilogue, row + begin * sizeof(Dst));
    if (end - begin == Whole::kCount && misalignment(row) % sizeof(typename Whole::DstWord) == 0) {
      const U32 at = slot.row.shared + begin * sizeof(Src);
      Whole::finish(epilogue, memory.template load_shared<typename Whole::SrcWord>(at),
                    row + begin * sizeof(Dst), cursor, memory);
      continue;
    }
    REAXIS_KEEP_LOOP
    for (U32 i = begin; i < end; ++i) {
      const auto value = memory.template load_shared<Src>(slot.row.shared + i * sizeof(Src));
      finish_element<Dst>(epilogue, value, row + i * sizeof(Dst), cursor.next(memory), memory);
    }
  }
}

/// For any pair of types: a thread computes one element at a time.
template <class Memory>
REAXIS_KERNEL_CODE void compute_any_rows(const TileSide& side, std::byte* dst,
                                         const Epilogue& epilogue, U32 thread, Memory& memory) {
  REAXIS_KEEP_LOOP
  for (U32 number = thread; number < slot_count(side); number += kBlockThreads) {
    const Slot slot = find_slot(side, number, memory);
    const U32 skipped = slot.column * epilogue.src_width;
    if (skipped >= slot.row.bytes) continue;
    const AnyBits value = load_any(epilogue.src_width, [&](auto zero) {
      return memory.template load_shared<decltype(zero)>(slot.row.shared + skipped);
    });
    std::byte* row = displaced(dst, slot.row.offset);
    finish_any_element(epilogue, value, row + slot.column * epilogue.dst_width, memory);
  }
}

}  // namespace reaxis::cuda
