// The second phase: source rows go to shared memory, where each starts on a 16-byte boundary
// whatever its address was. Padding becomes zeros.
#pragma once

#include "cuda/device/tile_rows.hpp"

namespace reaxis::cuda {

/// Where two aligned vectors may be read without leaving the source.
struct Readable {
  std::uintptr_t first;
  /// Starts below `first + span` are safe.
  U64 span;

  static Readable between(const std::byte* begin, const std::byte* end) {
    const Index starts = end - begin - Index{2} * kVectorBytes + 1;
    return {reinterpret_cast<std::uintptr_t>(begin), static_cast<U64>(starts < 0 ? 0 : starts)};
  }

  [[nodiscard]] REAXIS_KERNEL_CODE bool holds(const std::byte* start) const {
    return reinterpret_cast<std::uintptr_t>(start) - first < span;
  }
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

/// For the few slots next to the source's ends, whose aligned vectors would reach past them.
template <class Memory>
REAXIS_KERNEL_CODE void load_outermost_slots(const TileSide& side, const std::byte* src,
                                             const Readable& readable, U32 thread, Memory& memory) {
  REAXIS_KEEP_LOOP
  for (U32 number = thread; number < slot_count(side); number += kBlockThreads) {
    const Slot slot = find_slot(side, number, memory);
    const U32 begin = slot.column * kVectorBytes;
    const std::byte* from = displaced(src, slot.row.offset + begin);
    if (readable.holds(boundary_before(from))) continue;
    memory.store_shared(slot.row.shared + begin, load_bytewise(from, bytes_in(slot), memory));
  }
}

/// Loads up to `kCount` of a thread's slots at once, and returns whether it left an outermost one.
/// Each vector is cut from the two aligned ones that it straddles. The second is the next thread's
/// first, so it comes from L1. Conditions guard single accesses, and so cost no branch.
template <U32 kCount, class Memory>
REAXIS_KERNEL_CODE bool load_slots(const TiledMove& move, const std::byte* src,
                                   const Readable& readable, U32 first, Memory& memory) {
  const TileSide& side = move.sides[kSource];
  const U32 count = slot_count(side);
  Vector low[kCount] = {};
  Vector high[kCount] = {};
  U32 bytes[kCount];
  // To save registers: the vector's offset in shared memory plus the source's misalignment.
  U32 places[kCount];
  constexpr U32 kLeft = 0xffffffff;
  REAXIS_UNROLL
  for (U32 i = 0; i < kCount; ++i) {
    const U32 number = first + i * kBlockThreads;
    const Slot slot = find_slot(side, number < count ? number : first, memory);
    memory.step(number / kBlockThreads);
    const std::byte* from = displaced(src, slot.row.offset + slot.column * kVectorBytes);
    const std::byte* start = boundary_before(from);
    const bool is_safe = readable.holds(start);
    const U32 lead = misalignment(from);
    bytes[i] = is_safe && number < count ? bytes_in(slot) : 0;
    places[i] = is_safe ? slot.row.shared + slot.column * kVectorBytes + lead : kLeft;
    if (bytes[i] != 0) low[i] = memory.template load<Vector>(start);
    if (lead + bytes[i] > kVectorBytes) {
      high[i] = memory.template load<Vector>(start + kVectorBytes);
    }
  }
  REAXIS_UNROLL
  for (U32 i = 0; i < kCount; ++i) low[i] = window(low[i], high[i], places[i] % kVectorBytes);
  if (move.has_padding) {
    REAXIS_UNROLL
    for (U32 i = 0; i < kCount; ++i) low[i] = first_bytes(low[i], bytes[i]);
  }
  bool left_some = false;
  REAXIS_UNROLL
  for (U32 i = 0; i < kCount; ++i) {
    memory.step(first / kBlockThreads + i);
    left_some |= places[i] == kLeft;
    if (first + i * kBlockThreads < count && places[i] != kLeft) {
      memory.store_shared(places[i] / kVectorBytes * kVectorBytes, low[i]);
    }
  }
  return left_some;
}

template <class Memory>
REAXIS_KERNEL_CODE void load_unaligned_rows(const TiledMove& move, const std::byte* src,
                                            const Readable& readable, U32 thread, Memory& memory) {
  const TileSide& side = move.sides[kSource];
  const U32 count = slot_count(side);
  bool left_some = false;
  REAXIS_KEEP_LOOP
  for (U32 first = thread; first < count; first += kLoadsInFlight * kBlockThreads) {
    // A tile may be a little over one pass. The whole warp decides alike.
    const bool has_one = first / kWarpSize * kWarpSize + kBlockThreads >= count;
    left_some |= has_one ? load_slots<1>(move, src, readable, first, memory)
                         : load_slots<kLoadsInFlight>(move, src, readable, first, memory);
  }
  if (left_some) load_outermost_slots(side, src, readable, thread, memory);
}

}  // namespace reaxis::cuda
