// The third phase: from the source's rows to the destination's, all within shared memory. It moves
// the whole box, so it tests no bounds.
#pragma once

#include "cuda/device/tile.hpp"

namespace reaxis::cuda {

REAXIS_KERNEL_CODE U32 source_half(ShufflePattern::Offsets offsets) { return offsets & 0xffff; }
REAXIS_KERNEL_CODE U32 destination_half(ShufflePattern::Offsets offsets) { return offsets >> 16; }

template <class Word, class Memory>
REAXIS_KERNEL_CODE void move_words(const ShufflePattern& pattern, U32 from, U32 to,
                                   Memory& memory) {
  U32 done = 0;
  REAXIS_KEEP_LOOP
  for (; done + kLoadsInFlight <= pattern.shift_count; done += kLoadsInFlight) {
    Word values[kLoadsInFlight];
    REAXIS_UNROLL
    for (U32 i = 0; i < kLoadsInFlight; ++i) {
      values[i] = memory.template load_shared<Word>(from + source_half(pattern.shifts[done + i]));
    }
    REAXIS_UNROLL
    for (U32 i = 0; i < kLoadsInFlight; ++i) {
      memory.store_shared(to + destination_half(pattern.shifts[done + i]), values[i]);
    }
  }
  REAXIS_KEEP_LOOP
  for (; done < pattern.shift_count; ++done) {
    const ShufflePattern::Offsets shift = pattern.shifts[done];
    memory.store_shared(to + destination_half(shift),
                        memory.template load_shared<Word>(from + source_half(shift)));
  }
}

template <U32 kWords, class Memory>
REAXIS_KERNEL_CODE void move_cells(const ShufflePattern& pattern, ShufflePattern::Offsets own,
                                   Memory& memory) {
  U32 from[kWords];
  U32 to[kWords];
  REAXIS_UNROLL
  for (U32 i = 0; i < kWords; ++i) {
    from[i] = source_half(own + pattern.cell_offsets[i]);
    to[i] = destination_half(own + pattern.cell_offsets[i]);
  }
  REAXIS_KEEP_LOOP
  for (U32 s = 0; s < pattern.shift_count; ++s) {
    U32 words[kMaxCellWords] = {};
    REAXIS_UNROLL
    for (U32 i = 0; i < kWords; ++i) {
      words[i] = memory.template load_shared<U32>(from[i] + source_half(pattern.shifts[s]));
    }
    REAXIS_UNROLL
    for (U32 i = 0; i < kWords; ++i) {
      const U32(&selectors)[3] = pattern.cell_selectors[i];
      U32 word = pick_bytes(words[0], words[1], selectors[0]);
      if constexpr (kWords > 2) {
        word = pick_bytes(word, pick_bytes(words[2], words[3], selectors[1]), selectors[2]);
      }
      memory.store_shared(to[i] + destination_half(pattern.shifts[s]), word);
    }
  }
}

template <class Memory>
REAXIS_KERNEL_CODE void rearrange(const ShufflePattern& pattern, U32 thread, Memory& memory) {
  REAXIS_KEEP_LOOP
  for (U32 lane = thread; lane < pattern.steps * kWarpSize; lane += kBlockThreads) {
    const ShufflePattern::Offsets own =
        memory.template look_up<ShufflePattern::Offsets>(pattern.lanes, lane);
    if (own == ShufflePattern::kIdle) continue;
    memory.step(lane / kBlockThreads);
    if (pattern.cell_words == 4) {
      move_cells<4>(pattern, own, memory);
    } else if (pattern.cell_words == 3) {
      move_cells<3>(pattern, own, memory);
    } else if (pattern.cell_words == 2) {
      move_cells<2>(pattern, own, memory);
    } else if (pattern.cell_words == 1) {
      move_cells<1>(pattern, own, memory);
    } else {
      with_word(pattern.item_bytes, [&](auto zero) {
        move_words<decltype(zero)>(pattern, source_half(own), destination_half(own), memory);
      });
    }
  }
}

}  // namespace reaxis::cuda
