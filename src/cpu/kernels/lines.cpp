// Transposes straight into streamed cache lines. Squares are stacked until each column has 64 new
// bytes. These straddle two lines of the output, so the earlier 64 are kept to complete the first:
//
//   made      |   earlier    |     new      |
//   lines  ...------|--------------|------...
//                   |   streamed   |
#include "cpu/kernels/per_isa.hpp"
#include "cpu/kernels/square.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {

// Without a memory queue, each source row is prefetched this far ahead.
constexpr Index kLookAheadBytes = 256;

// From 1 to 64: how many bytes of its line lie before `to`.
REAXIS_INLINE Index lateness(const std::byte* to) {
  return static_cast<Index>((address_of(to) - 1) % kLineBytes) + 1;
}

// For a stack that is the first or the last of a block. The last may overlap the one before.
[[gnu::noinline]] void write_ends(std::byte* to, const std::byte* made, std::byte* earlier,
                                  Index overlap, bool joins, bool opens, bool closes) {
  const Index late = lateness(to + overlap);
  if (opens) copy_short(to, made, kLineBytes - late);
  if (joins && overlap <= late) {
    std::byte both[2 * kLineBytes];
    copy_bytes<kLineBytes>(both, earlier);
    copy_short(both + kLineBytes, made + overlap, kLineBytes - overlap);
    stream_line(to + overlap - late, both + kLineBytes - late);
  } else if (joins) {
    copy_short(to + overlap - late, earlier + kLineBytes - late, late);
    copy_short(to + overlap, made + overlap, kLineBytes - overlap);
    return;
  }
  const Index tail = late - overlap;
  if (closes) copy_short(to + kLineBytes - tail, made + kLineBytes - tail, tail);
  copy_bytes<kLineBytes>(earlier, made);
}

template <int Width>
[[gnu::noinline]] void stream_stacks(const Block& block, const Carry& carry,
                                     MemoryQueue* memory_queue) {
  constexpr int kStack = kLineBytes / Width;
  constexpr int kSide = kRegisterBytes / Width;
  const Block b = block;
  REAXIS_REQUIRE(b.rows >= kStack && b.columns >= kSide);
  Interleaver interleaver(memory_queue);
  Index kept = 0;
  for (const Offsets* item = b.items; item != b.items + b.item_count; ++item) {
    for (Index left = 0; left < b.columns; left += kStack) {
      for (Index next = 0; next < b.rows; next += kStack) {
        const Index top = lesser(next, b.rows - kStack);
        const bool joins = next > 0 || carry.is_full;
        const bool closes = carry.closes && top + kStack == b.rows;
        for (Index at = left; at < lesser(left + kStack, b.columns); at += kSide) {
          const Index first = lesser(at, b.columns - kSide);
          const std::byte* const from = opaque(b.src + item->src + first * Width);
          const Index* const src_rows = opaque(b.src_rows + top);
          for (int i = 0; memory_queue == nullptr && at == left && i < kStack; ++i) {
            prefetch(address_of(from + src_rows[i]) + kLookAheadBytes);
          }
          alignas(kLineBytes) std::byte made[kSide][kLineBytes];
          for (int row = 0; row < kStack; row += kSide) {
            transpose_square<Width, kSide, kSide>(
                [=](int i) REAXIS_INLINED { return from + src_rows[row + i]; },
                [&](int i) REAXIS_INLINED { return made[i] + row * Width; });
          }
          std::byte* const out = b.out + item->out + top * Width;
          for (Index column = at; column < first + kSide; ++column) {
            std::byte* const to = out + b.out_columns[column];
            if (carry.lines == nullptr) {
              stream_line(to, made[column - first]);
              continue;
            }
            std::byte* const earlier = carry.lines + (kept + column) * kLineBytes;
            if (joins && !closes) {
              stream_joined(to - lateness(to), earlier, made[column - first], lateness(to));
              copy_bytes<kLineBytes>(earlier, made[column - first]);
            } else {
              write_ends(to, made[column - first], earlier, (next - top) * Width, joins,
                         !joins && carry.opens, closes);
            }
          }
          interleaver.add(kSide * kLineBytes);
        }
      }
    }
    kept += b.columns;
  }
}

}  // namespace

void transpose_lines(const Block& block, const Carry& carry, MemoryQueue* memory_queue) {
  REAXIS_REQUIRE(block.row_step == block.cell_bytes && block.column_step == block.cell_bytes);
  REAXIS_REQUIRE(carry.closes || block.rows * block.cell_bytes % kLineBytes == 0);
  unroll<5>([&](auto power) REAXIS_INLINED {
    if (block.cell_bytes == 1 << power) stream_stacks<1 << power>(block, carry, memory_queue);
  });
}

}  // namespace reaxis::cpu::REAXIS_ISA
