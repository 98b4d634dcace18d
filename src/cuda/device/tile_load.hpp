// The second phase: source rows go to shared memory, where each starts on a 16-byte boundary
// whatever its address was. Padding, and what lies past a ragged edge, becomes zeros.
#pragma once

#include "cuda/device/tile_rows.hpp"

namespace reaxis::cuda {

/// The addresses that a launch may read.
struct Readable {
  const std::byte* begin;
  const std::byte* end;
};

/// How many bytes of the slot's vector have a source.
REAXIS_KERNEL_CODE U32 bytes_in(const Slot& slot) {
  const U32 begin = slot.column * kVectorBytes;
  return begin < slot.row.bytes ? least(slot.row.bytes - begin, kVectorBytes) : 0;
}

/// The copies bypass the registers, so a whole tile is in flight at once.
template <class Memory>
REAXIS_KERNEL_CODE void load_aligned_rows(const TileSide& side, const std::byte* src, U32 thread,
                                          Memory& memory) {
  REAXIS_KEEP_LOOP
  for (U32 number = thread; number < slot_count(side); number += kBlockThreads) {
    const Slot slot = find_slot(side, number, memory);
    const U32 begin = slot.column * kVectorBytes;
    const std::byte* from = displaced(src, slot.row.offset + begin);
    if (begin + kVectorBytes <= slot.row.bytes) {
      memory.copy_to_shared(slot.row.shared + begin, from, kVectorBytes);
    } else if (begin < slot.row.bytes) {
      memory.copy_to_shared(slot.row.shared + begin, from, slot.row.bytes - begin);
    } else {
      memory.store_shared(slot.row.shared + begin, Vector{});
    }
  }
}

/// Each vector is cut from the two aligned ones that it straddles. The second is the next thread's
/// first, so it comes from L1.
template <class Memory>
REAXIS_KERNEL_CODE void load_unaligned_rows(const TileSide& side, const std::byte* src,
                                            const Readable& readable, U32 thread, Memory& memory) {
  REAXIS_KEEP_LOOP
  for (U32 first = thread; first < slot_count(side); first += kLoadsInFlight * kBlockThreads) {
    Vector low[kLoadsInFlight] = {};
    Vector high[kLoadsInFlight] = {};
    U32 skipped[kLoadsInFlight] = {};
    U32 bytes[kLoadsInFlight] = {};
    U32 shared[kLoadsInFlight] = {};
    REAXIS_UNROLL
    for (U32 i = 0; i < kLoadsInFlight; ++i) {
      if (first + i * kBlockThreads >= slot_count(side)) break;
      const Slot slot = find_slot(side, first + i * kBlockThreads, memory);
      bytes[i] = bytes_in(slot);
      shared[i] = slot.row.shared + slot.column * kVectorBytes;
      const std::byte* from = displaced(src, slot.row.offset + slot.column * kVectorBytes);
      const U32 lead = misalignment(from);
      const std::byte* start = displaced(from, -Index{lead});
      if (start < readable.begin || displaced(start, 2 * kVectorBytes) > readable.end) {
        low[i] = load_bytewise(from, bytes[i], memory);
        continue;
      }
      skipped[i] = lead;
      if (bytes[i] != 0) low[i] = memory.template load<Vector>(start);
      if (lead + bytes[i] > kVectorBytes) {
        high[i] = memory.template load<Vector>(start + kVectorBytes);
      }
    }
    REAXIS_UNROLL
    for (U32 i = 0; i < kLoadsInFlight; ++i) {
      if (first + i * kBlockThreads >= slot_count(side)) break;
      memory.step(first / kBlockThreads + i);
      Vector value = window(low[i], high[i], skipped[i]);
      if (bytes[i] < kVectorBytes) value = first_bytes(value, bytes[i]);
      memory.store_shared(shared[i], value);
    }
  }
}

}  // namespace reaxis::cuda
