// Covers a block with strips, where the instruction set has masks. A strip is a line of rows by a
// lane of columns. Each lane of a register gathers its own rows, so no shuffle crosses lanes, and
// masks take the ragged edges. For 4-byte cells:
//
//   rows 0 4 8 12  |a0 a1 a2 a3|e0 ..|i0 ..|m0 ..|       column 0  |a0 b0 c0 d0|e0 ..|i0 ..|m0 ..|
//   rows 1 5 9 13  |b0 b1 b2 b3|f0 ..|j0 ..|n0 ..|  ->   column 1  |a1 b1 c1 d1|e1 ..|i1 ..|m1 ..|
//   ...                                            zips  ...
//
// Where the columns suffice, two strips share their loads, and four are a square of whole lines.
// A cell of an odd size is spread to the next power of two first, and packed again after.
#include "cpu/kernels/per_isa.hpp"
#include "cpu/kernels/square.hpp"

#ifdef REAXIS_LINE_REGISTERS
namespace reaxis::cpu::REAXIS_ISA {
namespace {

struct Columns {
  const Index* out;
  Index count;
};

template <int Cell>
struct Strips {
  static constexpr int kWidth = Cell <= 2 ? Cell : Cell <= 4 ? 4 : Cell <= 8 ? 8 : 16;
  static constexpr int kColumns = kLaneBytes / kWidth;
  static constexpr int kRows = kLineBytes / kWidth;
  // Without a memory queue, the processor prefetches along this many rows of the source.
  static constexpr int kBandRows = kRows < 32 ? 32 : 2 * kRows;

  // Of `Lanes` lanes of rows, `rows` are stored. Unless `Whole`, only `columns` are read.
  template <int Lanes, bool Whole>
  REAXIS_INLINE static void transpose(const std::byte* from, const Index* src_rows, Index rows,
                                      std::byte* to, const Index* out_columns, Index columns) {
    using V = typename VectorOf<1, Lanes * kLaneBytes>::Type;
    V cells[kColumns];
    unroll<kColumns>([&](int i) REAXIS_INLINED {
      cells[i] = gather_lanes<Lanes>([&](int lane) REAXIS_INLINED {
        const std::byte* const row = from + src_rows[lane * kColumns + i];
        return Whole ? load<Lane>(row)
                     : load_masked<Lane>(address_of(row), first_bits(columns * Cell));
      });
      if constexpr (Cell < kWidth) {
        cells[i] = rearranged(cells[i], [](int at) {
          return at / kLaneBytes * kLaneBytes + at % kLaneBytes / kWidth * Cell + at % kWidth;
        });
      }
    });
    zip_rounds<kWidth>(cells);
    unroll<kColumns>([&](int i) REAXIS_INLINED {
      if (!Whole && i > 0 && i >= columns) return;
      if constexpr (Cell < kWidth) {
        cells[i] = rearranged(cells[i], [](int at) { return at / Cell * kWidth + at % Cell; });
      }
      store_prefix(to + out_columns[i], cells[i], rows * Cell);
    });
  }

  // Two strips at once, in half as many loads.
  template <int Lanes>
  REAXIS_INLINE static void double_strip(const std::byte* from, const Index* src_rows, Index rows,
                                         std::byte* to, const Index* out_columns) {
    Register halves[Lanes / 2][kColumns];
    unroll<Lanes / 2>([&](int half) REAXIS_INLINED {
      const Index* const upper = src_rows + 2 * half * kColumns;
      unroll<kColumns>([&](int i) REAXIS_INLINED {
        halves[half][i] =
            join_halves(load<Vector>(from + upper[i]), load<Vector>(from + upper[kColumns + i]));
      });
      zip_rounds<kWidth>(halves[half]);
    });
    unroll<2 * kColumns>([&](auto i) REAXIS_INLINED {
      const Register column = pick_lanes<(i < kColumns ? 0x88 : 0xDD)>(
          halves[0][i % kColumns], halves[Lanes / 2 - 1][i % kColumns]);
      using Stored = typename VectorOf<1, Lanes * kLaneBytes>::Type;
      store_prefix(to + out_columns[i], load<Stored>(reinterpret_cast<const std::byte*>(&column)),
                   rows * Cell);
    });
  }

  // Four strips at once. Each line is read once, so it does no harm if rows evict each other.
  REAXIS_INLINE static void square(const std::byte* from, const Index* src_rows, std::byte* to,
                                   const Index* out_columns) {
    transpose_registers<kWidth>(
        [=](int i) REAXIS_INLINED { return load<Register>(from + src_rows[i]); },
        [=](int i, Register column) REAXIS_INLINED { store(to + out_columns[i], column); });
  }

  // The same for columns that are `step` apart. That spares loading their places, which takes room
  // in the load queue from the lines that are on their way.
  REAXIS_INLINE static void even_square(const std::byte* from, const Index* src_rows, std::byte* to,
                                        Index step, Index ahead) {
    const std::byte* const wanted = opaque(from + ahead);
    std::byte* column = nullptr;
    transpose_registers<kWidth>(
        [=](int i) REAXIS_INLINED {
          __builtin_prefetch(wanted + src_rows[i]);
          return load<Register>(from + src_rows[i]);
        },
        [&](int i, Register value) REAXIS_INLINED {
          column = opaque(i < kColumns ? to : column + kColumns * step);
          if (i < kColumns) to = opaque(to + step);
          store(column, value);
        });
  }

  // One copy for all callers, where that is kilobytes of code.
  template <auto Kernel, class... Arguments>
  [[gnu::noinline]] static void call(Arguments... arguments) {
    Kernel(arguments...);
  }
  template <auto Kernel, class... Arguments>
  REAXIS_INLINE static void run(Arguments... arguments) {
    if constexpr (kWidth < 4) {
      call<Kernel>(arguments...);
    } else {
      Kernel(opaque(arguments)...);
    }
  }

  // The strips of some rows, from column `left` to `right`.
  template <int Lanes>
  REAXIS_INLINE static void across(const std::byte* src, const Index* src_rows, Index rows,
                                   std::byte* to, Columns columns, Index left, Index right) {
    if constexpr (Lanes >= 2 && Cell == kWidth) {
      // The last is moved back to fit.
#pragma GCC unroll 1
      for (const Index end = right < 2 * kColumns ? 0 : right - kColumns; left < end;
           left += 2 * kColumns) {
        const Index first = lesser(left, right - 2 * kColumns);
        double_strip<Lanes>(opaque(src + first * Cell), opaque(src_rows), rows, to,
                            columns.out + first);
      }
    }
    if constexpr (Lanes > 0) {
      // A whole lane is read, which may be more than a strip's cells.
      const Index last = columns.count - 1 - (kLaneBytes - 1) / Cell;
      // A last strip that is over half full is moved back, since masks cost more.
      const Index end =
          lesser(right, last + (Cell == kWidth && last >= 0 ? (kColumns + 1) / 2 : 1));
#pragma GCC unroll 1
      for (; left < end; left += kColumns) {
        const Index first = lesser(left, last);
        transpose<Lanes, true>(opaque(src + first * Cell), opaque(src_rows), rows, to,
                               columns.out + first, kColumns);
      }
#pragma GCC unroll 1
      for (; left < right; left += kColumns) {
        transpose<Lanes, false>(opaque(src + left * Cell), opaque(src_rows), rows, to,
                                columns.out + left, lesser(kColumns, right - left));
      }
    }
  }

  // Rows from `first` on: whole strips, and then an edge that takes `EdgeLanes`.
  template <int EdgeLanes>
  [[gnu::noinline]] static void cover(const Block& block, Index first, Index rows,
                                      MemoryQueue* memory_queue) {
    const Index* const src_rows = block.src_rows + first;
    const Columns columns{block.out_columns, block.columns};
    const Index whole = rows & -kRows;
    // The edge's first row is read in place of those that are missing.
    Index edge[EdgeLanes * kColumns + 1];
    for (Index i = 0; i < EdgeLanes * kColumns; ++i) {
      edge[i] = *opaque(src_rows + (whole + i < rows ? whole + i : whole));
    }
    const Hints hints = block.hints;
    const Index step = block.even_step;
    const Index band = hints.band != 0           ? even_band(rows, hints.band, kRows)
                       : memory_queue == nullptr ? kBandRows
                                                 : whole;
    const Index turn = memory_queue == nullptr ? columns.count : kRows;
    Interleaver interleaver(memory_queue);
    for (const Offsets *item = block.items, *end = item + block.item_count; item != end; ++item) {
      const std::byte* const src = block.src + item->src;
      std::byte* const out = block.out + item->out + first * Cell;
      if (EdgeLanes > 0 && whole == 0) {
#pragma GCC unroll 1
        for (Index left = 0; left < columns.count; left += turn) {
          const Index right = lesser(left + turn, columns.count);
          across<EdgeLanes>(src, edge, rows, out, columns, left, right);
          interleaver.add(rows * Cell * (right - left));
        }
        continue;
      }
      for (Index top = 0, bottom = 0; top < whole; top = bottom) {
        bottom = lesser(top + band, whole);
        // A source line is used up before the next rows can evict it.
        for (Index left = 0; left < columns.count; left += kRows) {
          const Index right = lesser(left + kRows, columns.count);
          // Edges of over half a square are moved back to make whole ones, since masks cost more.
          const Index start = right - kRows;
          const bool squares = Cell == kWidth && start >= 0 && 2 * (right - left) > kRows;
          const bool even =
              squares && columns.out[right - 1] - columns.out[start] == (kRows - 1) * step;
          const Index stop = squares && EdgeLanes == 4 && bottom == whole ? rows : bottom;
#pragma GCC unroll 1
          for (Index next = top; next < stop; next += kRows) {
            const Index row = lesser(next, stop - kRows);
            std::byte* const to = out + row * Cell;
            // The next columns' output, since a store that misses holds up all that follow.
            for (Index i = right; hints.is_far && i < lesser(right + kRows, columns.count); ++i) {
              prefetch(address_of(to + columns.out[i]));
            }
            if (!squares) {
              across<4>(src, src_rows + row, kRows, to, columns, left, right);
            } else if constexpr (Cell == kWidth) {
              const std::byte* const from = src + start * Cell;
              even ? run<even_square>(from, src_rows + row, to + columns.out[start], step,
                                      Index{hints.along_rows})
                   : run<square>(from, src_rows + row, to, columns.out + start);
            }
            interleaver.add(kRows * Cell * (right - left));
          }
          if (EdgeLanes > 0 && stop == whole) {
            across<EdgeLanes>(src, edge, rows - whole, out + whole * Cell, columns, left, right);
            interleaver.add((rows - whole) * Cell * (right - left));
          }
        }
      }
    }
  }

  REAXIS_INLINE static void cover(const Block& block, Index first, Index rows,
                                  MemoryQueue* memory_queue) {
    const Index edge = rows % kRows;
    if (edge == 0) return cover<0>(block, first, rows, memory_queue);
    if (edge <= kColumns) return cover<1>(block, first, rows, memory_queue);
    if (edge <= 2 * kColumns) return cover<2>(block, first, rows, memory_queue);
    cover<4>(block, first, rows, memory_queue);
  }

  static void cover(const Block& b, MemoryQueue* memory_queue) {
    const Index lead = Cell == kWidth && b.hints.along_rows == 0 ? rows_before_line<Cell>(b) : 0;
    if (lead > 0) cover(b, 0, lead, memory_queue);
    cover(b, lead, b.rows - lead, memory_queue);
  }
};

}  // namespace

void transpose_squares(const Block& block, MemoryQueue* memory_queue) {
  REAXIS_REQUIRE(block.row_step == block.cell_bytes && block.column_step == block.cell_bytes);
  unroll<kLaneBytes>([&](auto i) REAXIS_INLINED {
    constexpr int kCell = i + 1;
    if constexpr (has_squares(kCell)) {
      if (block.cell_bytes == kCell) Strips<kCell>::cover(block, memory_queue);
    }
  });
}

}  // namespace reaxis::cpu::REAXIS_ISA
#endif
