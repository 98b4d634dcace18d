// Transposes straight into streamed cache lines. A stack of rows gives each column 64 new bytes.
// These straddle two lines of the output, so the earlier 64 are kept to complete the first:
//
//   made      |   earlier    |     new      |
//   lines  ...------|--------------|------...
//                   |   streamed   |
#include "cpu/kernels/per_isa.hpp"
#include "cpu/kernels/square.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {

// With no other prefetching, each source row is prefetched this far ahead.
constexpr Index kLookAheadBytes = 256;

REAXIS_INLINE void copy_line(Line& to, const Line& from) {
  copy_bytes<kLineBytes>(reinterpret_cast<std::byte*>(&to),
                         reinterpret_cast<const std::byte*>(&from));
}

// A line of rows by a line of columns, and where it goes.
struct Stack {
  const std::byte* from;
  const Index* src_rows;
  Wanted wanted;
  std::uintptr_t out;
  const Index* out_columns;
  Line* earlier;
};

template <int Width, bool Fetching>
REAXIS_INLINE const std::byte* row_of(const Stack& stack, Index i, Index left) {
  if (Fetching && left == 0) stack.wanted.fetch(i);
  return stack.from + left * Width + stack.src_rows[i];
}

// For registers that are narrower than a line.
template <int Width, bool Fetching>
[[gnu::noinline]] void make_later_lines(const Stack& shared, TwoLines* lines) {
  constexpr int kSide = kRegisterBytes / Width;
  const Stack stack = shared;
#pragma GCC unroll 1
  for (Index left = 0; left < kLineBytes / Width; left += kSide) {
#pragma GCC unroll 1
    for (Index top = 0; top < kLineBytes / Width; top += kSide) {
      transpose_square<Width, kSide, kSide>(
          [&](int i) REAXIS_INLINED { return row_of<Width, Fetching>(stack, top + i, left); },
          [&](int i) REAXIS_INLINED {
            return reinterpret_cast<std::byte*>(&lines[left + i].later) + top * Width;
          });
    }
  }
}

// Calls `write(i, lines)` for each column.
template <int Width, bool Fetching, bool Joining, class Write>
REAXIS_INLINE void make_columns(const Stack& stack, Write write) {
#ifdef REAXIS_LINE_REGISTERS
  transpose_registers<Width>(
      [&](int i) REAXIS_INLINED { return load<Register>(row_of<Width, Fetching>(stack, i, 0)); },
      [&](int i, Register made) REAXIS_INLINED {
        write(i, TwoLines{stack.earlier[i], {made}});
      });
#else
  // A load across two stores waits until they have reached the cache, so all are made first.
  constexpr int kStack = kLineBytes / Width;
  alignas(kLineBytes) TwoLines lines[kStack];
  for (Index i = 0; Joining && i < kStack; ++i) copy_line(lines[i].earlier, stack.earlier[i]);
  make_later_lines<Width, Fetching>(stack, lines);
#pragma GCC unroll 1
  for (Index i = 0; i < kStack; ++i) write(i, lines[i]);
#endif
}

template <int Width, bool Fetching>
[[gnu::noinline]] void stream_aligned(const Stack& shared) {
  const Stack stack = shared;
  make_columns<Width, Fetching, false>(stack, [&](Index i, const TwoLines& lines) REAXIS_INLINED {
    stream_line(stack.out + stack.out_columns[i], lines.later);
  });
}

template <int Width, bool Fetching>
[[gnu::noinline]] void stream_middle(const Stack& shared) {
  const Stack stack = shared;
  make_columns<Width, Fetching, true>(stack, [&](Index i, const TwoLines& lines) REAXIS_INLINED {
    const std::uintptr_t to = stack.out + stack.out_columns[i];
    const Index late = to % kLineBytes;
    stream_line(to - late, lines.join(late));
    copy_line(stack.earlier[i], lines.later);
  });
}

// What is special about a stack at the edge of a block.
struct Edge {
  Index first_column;
  Index bytes;
  bool opens;
  bool closes;
};

// Parts of lines take ordinary stores.
template <int Width, bool Fetching>
[[gnu::noinline]] void stream_edge(const Stack& shared, Edge edge) {
  const Stack stack = shared;
  alignas(kLineBytes) TwoLines made[kLineBytes / Width];
  make_columns<Width, Fetching, true>(stack, [&](Index i, const TwoLines& lines) REAXIS_INLINED {
    copy_line(made[i].later, lines.later);
    copy_line(made[i].earlier, lines.earlier);
  });
  for (Index i = edge.first_column; i < kLineBytes / Width; ++i) {
    const std::uintptr_t to = stack.out + stack.out_columns[i];
    const Index late = to % kLineBytes;
    const Index begin = edge.opens ? late : 0;
    const Index rest = late + edge.bytes - kLineBytes;
    const Line line = made[i].join(late);
    if (begin == 0 && rest >= 0) {
      stream_line(to - late, line);
    } else {
      store_part(to - late, line, begin, kLineBytes + lesser(rest, 0));
    }
    if (edge.closes && rest > 0) {
      store_part(to - late + kLineBytes, TwoLines{made[i].later, made[i].later}.join(late), 0,
                 rest);
    }
    copy_line(stack.earlier[i], made[i].later);
  }
}

template <int Width, bool Fetching>
REAXIS_INLINE void stream_stack(const Stack& stack, Edge edge, bool aligned) {
  const bool whole = edge.first_column == 0 && edge.bytes == kLineBytes;
  if (whole && aligned) return stream_aligned<Width, Fetching>(stack);
  if (whole && !edge.opens && !edge.closes) return stream_middle<Width, Fetching>(stack);
  stream_edge<Width, Fetching>(stack, edge);
}

// An ordinary store that misses holds up all that follow.
REAXIS_INLINE void fetch_parts(std::uintptr_t out, const Index* out_columns, Index first,
                               Index end) {
  for (Index i = first; i < end; ++i) {
    const std::uintptr_t at = out + out_columns[i];
    prefetch<3>(at % kLineBytes == 0 ? address_of(out_columns) : at);
  }
}

template <int Width>
[[gnu::noinline]] void stream_stacks(const Block& block, Line* carried, MemoryQueue* memory_queue) {
  constexpr Index kStack = kLineBytes / Width;
  const Block b = block;
  REAXIS_REQUIRE(b.rows >= kStack && b.columns >= kStack);
  // The last row is read in place of those that the last stack lacks.
  const Index last = (b.rows - 1) / kStack * kStack;
  Index last_rows[kStack];
  for (Index i = 0; i < kStack; ++i) last_rows[i] = b.src_rows[lesser(last + i, b.rows - 1)];

  const Index band = b.hints.band == 0 ? b.rows : even_band(b.rows, b.hints.band, kStack);
  Index column_bits = 0;
  for (Index i = 0; i < b.columns; ++i) column_bits |= b.out_columns[i] - b.out_columns[0];
  Lookahead ahead(block, kStack, band);
  Interleaver interleaver(memory_queue);
  for (const Offsets* item = b.items; item != b.items + b.item_count; ++item) {
    const std::uintptr_t out = address_of(b.out + item->out);
    const bool aligned = ((out + b.out_columns[0]) | column_bits) % kLineBytes == 0;
    for (Index top = 0; top < b.rows; top += band) {
      const Index bottom = lesser(top + band, b.rows);
      for (Index next = 0; next < b.columns; next += kStack) {
        // The last strip is moved back to fit.
        const Index left = lesser(next, b.columns - kStack);
        const std::byte* const from = b.src + item->src + left * Width;
        const Index soon = next == 0 ? 0 : next + kStack;
        const Index fetched = lesser(next + 2 * kStack, b.columns);
        if (top == 0 && !aligned) fetch_parts(out, b.out_columns, soon, fetched);
        if (bottom == b.rows && (!aligned || b.rows % kStack != 0))
          fetch_parts(out + b.rows * Width, b.out_columns, soon, fetched);
        if (ahead) ahead.step();

        Stack stack{from, {}, {}, 0, b.out_columns + left, carried + (band < b.rows ? next : 0)};
        for (Index row = top; row < bottom; row += kStack) {
          stack.src_rows = row == last ? last_rows : b.src_rows + row;
          stack.out = out + row * Width;
          const Edge edge{next - left, lesser(kStack, b.rows - row) * Width, row == 0, row == last};
          if (ahead) {
            stack.wanted = ahead.rows(row - top, kStack);
            stream_stack<Width, true>(stack, edge, aligned);
          } else {
            for (Index i = 0; memory_queue == nullptr && i < kStack; ++i) {
              prefetch(address_of(from + stack.src_rows[i]) + kLookAheadBytes);
            }
            stream_stack<Width, false>(stack, edge, aligned);
          }
          interleaver.add(kStack * kLineBytes);
        }
      }
    }
  }
}

}  // namespace

void transpose_lines(const Block& block, std::byte* scratch, MemoryQueue* memory_queue) {
  REAXIS_REQUIRE(block.row_step == block.cell_bytes && block.column_step == block.cell_bytes);
  if (lesser(block.rows, block.columns) * block.cell_bytes < kLineBytes) {
    return transpose_squares(block, memory_queue);
  }
  unroll<5>([&](auto power) REAXIS_INLINED {
    if (block.cell_bytes != 1 << power) return;
    stream_stacks<1 << power>(block, reinterpret_cast<Line*>(scratch), memory_queue);
  });
}

}  // namespace reaxis::cpu::REAXIS_ISA
