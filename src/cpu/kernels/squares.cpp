// Without masks, covers a block with the largest register transpose that fits it. The last one
// along each side is moved back to end with the block, so ragged edges need no code of their own.
#include "cpu/kernels/per_isa.hpp"
#include "cpu/kernels/square.hpp"

#ifndef REAXIS_LINE_REGISTERS
namespace reaxis::cpu::REAXIS_ISA {
namespace {

template <int Width, int Rows, int Columns>
[[gnu::noinline]] void cover(const Block& block, MemoryQueue* memory_queue) {
  // A source line is used up before the next rows can evict it.
  constexpr Index kStrip = Columns * Width >= kVectorBytes ? kLineBytes / Width
                           : Width % 3 == 0                ? 4 * Columns
                                                           : 2 * Columns;
  const Block b = block;
  const Index lead = Width % 3 == 0 ? 0 : rows_before_line<Width>(b) % Rows;
  const Index second_row = lead == 0 ? Rows : lead;
  Interleaver interleaver(memory_queue);
  for (const Offsets* item = b.items; item != b.items + b.item_count; ++item) {
    const std::byte* const src = b.src + item->src;
    std::byte* const out = b.out + item->out;
    for (Index left = 0; left < b.columns; left += kStrip) {
      const Index right = lesser(left + kStrip, b.columns);
      for (Index top = 0, next = second_row;; top = lesser(next, b.rows - Rows), next += Rows) {
#pragma GCC unroll 1
        for (Index at = left; at < right; at += Columns) {
          const Index first = lesser(at, b.columns - Columns);
          const std::byte* const from = opaque(src + first * Width);
          std::byte* const to = opaque(out + top * Width);
          const Index* const src_rows = opaque(b.src_rows + top);
          const Index* const out_columns = opaque(b.out_columns + first);
          const auto row = [=](int i) REAXIS_INLINED { return from + src_rows[i]; };
          const auto column = [=](int i) REAXIS_INLINED { return to + out_columns[i]; };
          // The next strip's output, since a store that misses holds up all that follow.
          if (b.hints.is_far && first + kStrip + Columns <= b.columns) {
            for (int i = 0; i < Columns; ++i) prefetch(address_of(column(kStrip + i)));
          }
          if constexpr (Width % 3 == 0) {
            transpose_spread<Width>(row, column);
          } else {
            transpose_square<Width, Rows, Columns>(row, column);
          }
          interleaver.add(Rows * Columns * Width);
        }
        if (top + Rows == b.rows) break;
      }
    }
  }
}

template <int Width, int Rows = kVectorBytes / Width, int Columns = kVectorBytes / Width>
void choose_square(const Block& block, MemoryQueue* memory_queue) {
  constexpr int kFewest = Width == 1 ? 4 : 2;
  if constexpr (Rows < kFewest || Columns < kFewest) {
    copy_cells<false>(block, memory_queue);
  } else if (block.rows < Rows) {
    choose_square<Width, Rows / 2, Columns>(block, memory_queue);
  } else if (block.columns < Columns) {
    choose_square<Width, Rows, Columns / 2>(block, memory_queue);
  } else {
    cover<Width, Rows, Columns>(block, memory_queue);
  }
}

template <int Width>
void choose_spread(const Block& block, MemoryQueue* memory_queue) {
  constexpr int kColumns = 12 / Width;
  if constexpr (kHasByteShuffle) {
    if (block.rows >= kLanes * kColumns && block.columns >= kColumns) {
      return cover<Width, kLanes * kColumns, kColumns>(block, memory_queue);
    }
  }
  copy_cells<false>(block, memory_queue);
}

}  // namespace

void transpose_squares(const Block& block, MemoryQueue* memory_queue) {
  REAXIS_REQUIRE(block.row_step == block.cell_bytes && block.column_step == block.cell_bytes);
  if (block.cell_bytes == 3) return choose_spread<3>(block, memory_queue);
  if (block.cell_bytes == 6) return choose_spread<6>(block, memory_queue);
  REAXIS_REQUIRE(block.cell_bytes <= kLaneBytes && __builtin_popcountll(block.cell_bytes) == 1);
  unroll<5>([&](auto power) REAXIS_INLINED {
    constexpr int kWidth = 1 << power;
    if (block.cell_bytes == kWidth) choose_square<kWidth>(block, memory_queue);
  });
}

}  // namespace reaxis::cpu::REAXIS_ISA
#endif
