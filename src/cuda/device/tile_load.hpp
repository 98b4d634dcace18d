// The second phase: source rows go to shared memory, where each starts on a 16-byte boundary
// whatever its address was. Padding becomes zeros.
#pragma once

#include "cuda/device/tile_rows.hpp"

namespace reaxis::cuda {

/// Whether the two aligned vectors around an offset lie within the source. Offsets count from its
/// first aligned vector, and `safe_bytes` reach to its last.
REAXIS_KERNEL_CODE bool is_inner(Index offset, U64 safe_bytes) {
  return static_cast<U64>(offset) < safe_bytes;
}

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
  for (U32 number = thread; number < side.slots.count; number += kBlockThreads) {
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

/// For the few slots next to the source's ends, whose aligned vectors would reach past them.
template <class Memory>
REAXIS_KERNEL_CODE void load_outermost_slots(const TileSide& side, const std::byte* src,
                                             U64 safe_bytes, U32 thread, Memory& memory) {
  REAXIS_KEEP_LOOP
  for (U32 number = thread; number < side.slots.count; number += kBlockThreads) {
    const Slot slot = find_slot(side, number, memory);
    const U32 begin = slot.column * kVectorBytes;
    if (is_inner(slot.row.offset + begin, safe_bytes)) continue;
    const std::byte* from = displaced(src, slot.row.offset + begin);
    memory.store_shared(slot.row.shared + begin, load_bytewise(from, bytes_in(slot), memory));
  }
}

/// Loads up to `kCount` of a thread's slots at once, and returns whether it left an outermost one.
/// Each vector is cut from the two aligned ones that it straddles. The second is the next thread's
/// first, so it comes from L1.
template <U32 kCount, class Memory>
REAXIS_KERNEL_CODE bool load_slots(const TiledMove& move, const std::byte* src, U64 safe_bytes,
                                   U32 first, Memory& memory) {
  const TileSide& side = move.sides[kSource];
  const U32 count = side.slots.count;
  Vector low[kCount] = {};
  Vector high[kCount] = {};
  U32 bytes[kCount];
  // To save registers: the vector's offset in shared memory plus the source's misalignment.
  U32 places[kCount];
  constexpr U32 kLeft = 0xffffffff;
  REAXIS_UNROLL
  for (U32 i = 0; i < kCount; ++i) {
    const U32 number = first + i * kBlockThreads;
    // Doing the first again is cheaper than guarding each step.
    const Slot slot = find_slot(side, number < count ? number : first, memory);
    memory.step(number / kBlockThreads);
    const U32 begin = slot.column * kVectorBytes;
    const Index offset = slot.row.offset + begin;
    const U32 lead = static_cast<U32>(offset) % kVectorBytes;
    const std::byte* start = displaced(src, offset & -Index{kVectorBytes});
    const bool inner = is_inner(offset, safe_bytes);
    const bool reads = inner && begin < slot.row.bytes;
    bytes[i] = bytes_in(slot);
    places[i] = inner ? slot.row.shared + begin + lead : kLeft;
    if (reads) low[i] = memory.template load<Vector>(start);
    if (reads && lead + least(slot.row.bytes - begin, kVectorBytes) > kVectorBytes) {
      high[i] = memory.template load<Vector>(start + kVectorBytes);
    }
  }
  REAXIS_UNROLL
  for (U32 i = 0; i < kCount; ++i) low[i] = window(low[i], high[i], places[i]);
  if (move.has_padding) {
    REAXIS_UNROLL
    for (U32 i = 0; i < kCount; ++i) low[i] = first_bytes(low[i], bytes[i]);
  }
  bool left_some = false;
  REAXIS_UNROLL
  for (U32 i = 0; i < kCount; ++i) {
    memory.step(first / kBlockThreads + i);
    left_some |= places[i] == kLeft;
    if (places[i] != kLeft) {
      memory.store_shared(places[i] / kVectorBytes * kVectorBytes, low[i]);
    }
  }
  return left_some;
}

template <class Memory>
REAXIS_KERNEL_CODE void load_unaligned_rows(const TiledMove& move, const std::byte* src,
                                            U64 safe_bytes, U32 thread, Memory& memory) {
  const TileSide& side = move.sides[kSource];
  const U32 count = side.slots.count;
  bool left_some = false;
  REAXIS_KEEP_LOOP
  for (U32 first = thread; first < count; first += kLoadsInFlight * kBlockThreads) {
    // A tile may be a little over one pass. The whole warp decides alike.
    const bool has_one = first / kWarpSize * kWarpSize + kBlockThreads >= count;
    left_some |= has_one ? load_slots<1>(move, src, safe_bytes, first, memory)
                         : load_slots<kLoadsInFlight>(move, src, safe_bytes, first, memory);
  }
  if (left_some) load_outermost_slots(side, src, safe_bytes, thread, memory);
}

}  // namespace reaxis::cuda
