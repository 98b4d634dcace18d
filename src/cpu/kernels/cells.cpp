// Copies a block cell by cell, in the order of the output.
#include "cpu/kernels/per_isa.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {

// Calls `copy(to, from)` for each cell; `roomy` instead where another cell follows on both sides.
template <class Copy, class Roomy>
[[gnu::noinline]] void for_each_cell(const Block& block, MemoryQueue* memory_queue, Copy copy,
                                     Roomy roomy) {
  constexpr bool kSame = std::is_same_v<Copy, Roomy>;
  const Block b = block;
  const bool dense = b.row_step == b.cell_bytes && b.column_step == b.cell_bytes;
  const Index rows_per_turn = kBytesPerTurn / b.cell_bytes + 1;
  Interleaver interleaver(memory_queue);
  Lookahead ahead(block, 1, b.rows);
  for (const Offsets* item = b.items; item != b.items + b.item_count; ++item) {
    for (Index column = 0; column < b.columns; ++column) {
      const std::byte* const from = b.src + item->src + column * b.column_step;
      std::byte* to = b.out + item->out + b.out_columns[column];
      if (ahead) ahead.step();
      for (Index row = 0; row < b.rows;) {
        const Index count = lesser(rows_per_turn, b.rows - row);
        const Index end = row + count;
        if (ahead) ahead.rows(row, count).fetch_all(count);
        const Index roomy_end = kSame                             ? end
                                : dense && column + 1 < b.columns ? lesser(end, b.rows - 1)
                                                                  : row;
#pragma GCC unroll 4
        for (; row < roomy_end; ++row, to += b.row_step) roomy(to, from + b.src_rows[row]);
#pragma GCC unroll 1
        for (; row < end; ++row, to += b.row_step) copy(to, from + b.src_rows[row]);
        interleaver.add(count * b.cell_bytes);
      }
    }
  }
}

template <class Copy>
REAXIS_INLINE void for_each_cell(const Block& block, MemoryQueue* memory_queue, Copy copy) {
  for_each_cell(block, memory_queue, copy, copy);
}

// Cells of more than `Bytes / 2`. Those of an odd size go in one move of `Bytes` where there is
// room: it reads on into the next column, and writes over the next row's place.
template <int Bytes>
void copy_short_cells(const Block& block, MemoryQueue* memory_queue) {
  const Index bytes = block.cell_bytes;
  const auto whole = [](std::byte* to, const std::byte* from) { copy_bytes<Bytes>(to, from); };
  if (bytes == Bytes) return for_each_cell(block, memory_queue, whole);
  if constexpr (Bytes > 1) {
    if (bytes <= Bytes / 2) return copy_short_cells<Bytes / 2>(block, memory_queue);
  }
  if constexpr (Bytes > 2) {
    const auto halves = [last = bytes - Bytes / 2](std::byte* to, const std::byte* from) {
      copy_bytes<Bytes / 2>(to, from);
      copy_bytes<Bytes / 2>(to + last, from + last);
    };
    for_each_cell(block, memory_queue, halves, whole);
  }
}

// At least a line. All stores but the first and the last are aligned.
REAXIS_INLINE void copy_long(std::byte* to, const std::byte* from, Index bytes) {
  copy_bytes<kRegisterBytes>(to, from);
  Index at = kRegisterBytes - static_cast<Index>(address_of(to) % kRegisterBytes);
  for (; at < bytes - kLineBytes; at += kLineBytes) copy_bytes<kLineBytes>(to + at, from + at);
  copy_bytes<kLineBytes>(to + bytes - kLineBytes, from + bytes - kLineBytes);
}

// The ends take streaming stores too if they can, since the neighbouring cells complete their
// lines.
REAXIS_INLINE void stream_ends(std::byte* to, const std::byte* from, Index bytes, bool on_lanes) {
  if (!on_lanes) return copy_short(to, from, bytes);
  for (Index at = 0; at < bytes; at += kLaneBytes) write_lane<true>(to + at, load<Lane>(from + at));
}

template <bool Streaming>
void copy_very_long(std::byte* to, const std::byte* from, Index bytes, MemoryQueue* memory_queue) {
  const bool on_lanes = (address_of(to) | bytes) % kLaneBytes == 0;
  auto at = static_cast<Index>(-address_of(to) % kLineBytes);
  stream_ends(to, from, at, Streaming && on_lanes);
  while (bytes - at >= kLineBytes) {
    const Index count = lesser(kBytesPerTurn, (bytes - at) & -kLineBytes);
    for (const Index end = at + count; at < end; at += kLineBytes) {
      Streaming ? stream_line(to + at, from + at) : copy_bytes<kLineBytes>(to + at, from + at);
    }
    if (memory_queue != nullptr) advance(*memory_queue, count);
  }
  stream_ends(to + at, from + at, bytes - at, Streaming && on_lanes);
}

template <int Bytes>
REAXIS_INLINE void stream_lanes(std::byte* to, const std::byte* from) {
  unroll<Bytes / kLaneBytes>([&](int i) REAXIS_INLINED {
    write_lane<true>(to + i * kLaneBytes, load<Lane>(from + i * kLaneBytes));
  });
}

}  // namespace

template <bool Streaming>
void copy_cells(const Block& block, MemoryQueue* memory_queue) {
  const Index bytes = block.cell_bytes;
  REAXIS_REQUIRE(bytes > 0);
  using To = std::byte*;
  using From = const std::byte*;
  if (bytes >= kAnyAlignmentBytes) {
    for_each_cell(block, nullptr, [=](To to, From from) {
      copy_very_long<Streaming>(to, from, bytes, memory_queue);
    });
  } else if (!Streaming || bytes % kLaneBytes != 0) {
    if (bytes <= kLineBytes) return copy_short_cells<kLineBytes>(block, memory_queue);
    for_each_cell(block, memory_queue, [=](To to, From from) { copy_long(to, from, bytes); });
  } else if (bytes == kLaneBytes) {
    for_each_cell(block, memory_queue,
                  [](To to, From from) { stream_lanes<kLaneBytes>(to, from); });
  } else if (bytes == 2 * kLaneBytes) {
    for_each_cell(block, memory_queue,
                  [](To to, From from) { stream_lanes<2 * kLaneBytes>(to, from); });
  } else {
    for_each_cell(block, memory_queue, [=](To to, From from) {
      Index at = 0;
      for (; at + kLineBytes <= bytes; at += kLineBytes)
        stream_lanes<kLineBytes>(to + at, from + at);
      stream_ends(to + at, from + at, bytes - at, true);
    });
  }
}

template void copy_cells<false>(const Block&, MemoryQueue*);
template void copy_cells<true>(const Block&, MemoryQueue*);

}  // namespace reaxis::cpu::REAXIS_ISA
