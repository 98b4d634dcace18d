// The last phase, where there is arithmetic. Like plain rows, these are cut on the destination's
// own boundaries, and their ends have a pass of their own.
#pragma once

#include "cuda/device/any_element.hpp"
#include "cuda/device/group.hpp"
#include "cuda/device/tile_store.hpp"

namespace reaxis::cuda {

/// The bytes of a row that come before its first whole group.
REAXIS_KERNEL_CODE U32 head_bytes(const std::byte* row, U32 group_bytes) {
  return head_bytes(row) & (group_bytes - 1);
}

template <class From, class To, class Memory>
REAXIS_KERNEL_CODE void compute_whole_groups(const TileSide& side, std::byte* dst,
                                             const Epilogue& epilogue, U32 thread, Memory& memory) {
  constexpr U32 kSrcWidth = sizeof(typename From::Word);
  constexpr U32 kDstWidth = sizeof(typename To::Word);
  constexpr U32 kCount = group_size(kSrcWidth, kDstWidth);
  using Whole = Group<From, To, kCount>;
  using SrcWord = typename Whole::SrcWord;
  REAXIS_KEEP_LOOP
  for (U32 number = thread; number < side.slots.count; number += kBlockThreads) {
    const Slot slot = find_slot(side, number, memory);
    std::byte* row = displaced(dst, slot.row.offset);
    const U32 head = head_bytes(row, kCount * kDstWidth) / kDstWidth;
    const U32 begin = slot.column * kCount + head;
    if ((begin + kCount) * kSrcWidth > slot.row.bytes) continue;
    const U32 at = slot.row.shared + begin * kSrcWidth;
    const SrcWord values = head == 0
                               ? memory.template load_shared<SrcWord>(at)
                               : part_of<SrcWord>(shared_window(at, sizeof(SrcWord), memory), 0);
    std::byte* to = row + begin * kDstWidth;
    Whole::finish(epilogue, values, to, ChannelCursor(epilogue.channels, to), memory);
  }
}

/// A thread takes what is left at one end of one row.
template <class Memory>
REAXIS_KERNEL_CODE void compute_row_ends(const TileSide& side, std::byte* dst,
                                         const Epilogue& epilogue, U32 thread, Memory& memory) {
  const U32 group = epilogue.group_size;
  REAXIS_KEEP_LOOP
  for (U32 number = thread; number < 2 * side.rows; number += kBlockThreads) {
    memory.step(kFirstEndStep + number / kBlockThreads);
    const bool is_head = number < side.rows;
    const Row row = noted_row(side, is_head ? number : number - side.rows, memory);
    std::byte* start = displaced(dst, row.offset);
    const U32 length = row.bytes >> epilogue.src_shift;
    const U32 head =
        least(head_bytes(start, group * epilogue.dst_width) >> epilogue.dst_shift, length);
    const U32 count = is_head ? head : (length - head) & (group - 1);
    const U32 begin = is_head ? 0 : length - count;
    if (count == 0) continue;
    const U32 at = row.shared + begin * epilogue.src_width;
    start += begin * epilogue.dst_width;
    ChannelCursor cursor(epilogue.channels, start);
    with_pair(epilogue.src_form, epilogue.dst_form, [&](auto from, auto to) {
      using One = Group<decltype(from), decltype(to), 1>;
      using Src = typename One::Src;
      using Dst = typename One::Dst;
      REAXIS_KEEP_LOOP
      for (U32 i = 0; i < count; ++i) {
        const auto value = memory.template load_shared<Src>(at + i * sizeof(Src));
        One::finish(epilogue, value, start + i * sizeof(Dst), cursor, memory);
        cursor.advance(sizeof(Dst));
      }
    });
  }
}

/// For any pair of types: a thread computes one element at a time.
template <class Memory>
REAXIS_KERNEL_CODE void compute_any_rows(const TileSide& side, std::byte* dst,
                                         const Epilogue& epilogue, U32 thread, Memory& memory) {
  REAXIS_KEEP_LOOP
  for (U32 number = thread; number < side.slots.count; number += kBlockThreads) {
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

/// With `aligned`, all rows consist of whole groups.
template <class Memory>
REAXIS_KERNEL_CODE void compute_rows(const TileSide& side, std::byte* dst, bool aligned,
                                     const Epilogue& epilogue, U32 thread, Memory& memory) {
  if (!epilogue.has_forms) return compute_any_rows(side, dst, epilogue, thread, memory);
  with_pair(epilogue.src_form, epilogue.dst_form, [&](auto from, auto to) {
    compute_whole_groups<decltype(from), decltype(to)>(side, dst, epilogue, thread, memory);
  });
  if (!aligned) compute_row_ends(side, dst, epilogue, thread, memory);
}

}  // namespace reaxis::cuda
