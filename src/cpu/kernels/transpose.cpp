// Register transposes. A block is n columns of n rows per lane; each lane is loaded from its own
// row, so no shuffle has to cross lanes. A round zips row i with row i + n/2:
//
//   a0 a1 a2 a3      a0 c0 a1 c1      a0 b0 c0 d0
//   b0 b1 b2 b3  ->  a2 c2 a3 c3  ->  a1 b1 c1 d1     log2(n) rounds, for every width
//   c0 c1 c2 c3      b0 d0 b1 d1      a2 b2 c2 d2
//   d0 d1 d2 d3      b2 d2 b3 d3      a3 b3 c3 d3
//
// Elements of 3, 6 and 12 bytes are spread to the next power of two first, and packed again after.
#include "cpu/kernels/per_isa.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {

// Finds the rows of one side. With `Quads`, only every fourth is looked up: the loads of a table
// cost as much as those of the data.
template <bool Quads>
class RowFinder {
 public:
  REAXIS_INLINE RowFinder(const Index* table, Index size) {
    unroll<Quads ? kQuad : 0>([&](auto i) __attribute__((always_inline)) {
      within_quad_[i] = i == 0 || i >= size ? 0 : table[i] - table[0];
    });
  }

  /// A function from `i < Count` to the address of the row that `table[i]` describes.
  template <int Count, class Byte>
  REAXIS_INLINE auto from(Byte* base, const Index* table) const {
    if constexpr (Quads) {
      Byte* quads[(Count + kQuad - 1) / kQuad];
      unroll<(Count + kQuad - 1) / kQuad>([&](auto i) __attribute__((always_inline)) {
        quads[i] = opaque(base + table[i * kQuad]);
      });
      return [ quads, this ](int i) __attribute__((always_inline)) {
        return quads[i / kQuad] + (i % kQuad == 0 ? 0 : within_quad_[i % kQuad]);
      };
    } else {
      return [ base, table ](int i) __attribute__((always_inline)) { return base + table[i]; };
    }
  }

 private:
  // Keeps the compiler from regrouping the sums into more than fit the registers.
  template <class T>
  REAXIS_INLINE static T opaque(T value) {
    asm("" : "+r"(value));
    return value;
  }

  Index within_quad_[kQuad];
};

template <int Width, class V>
struct Block {
  static constexpr int kSide = min_sheet_side(Width);
  static constexpr int kSlot = kLaneBytes / kSide;
  static constexpr int kUsedBytes = kSide * Width;
  static constexpr bool kSpread = kUsedBytes != kLaneBytes;
  static constexpr int kRows = kSide * static_cast<int>(sizeof(V) / kLaneBytes);

  template <bool Spreading>
  REAXIS_INLINE static V respace(V value) {
    if constexpr (kSpread && kSide > 1) {
      return [&]<int... I>(std::integer_sequence<int, I...>) __attribute__((always_inline)) {
        constexpr auto kPick = [](int i) {
          return static_cast<std::uint8_t>(Spreading ? i / kSlot * Width + i % kSlot
                                                     : (i / Width * kSlot + i % Width) % 16);
        };
        return pick_bytes(value, V{kPick(I % kLaneBytes)...});
      }
      (std::make_integer_sequence<int, sizeof(V)>{});
    } else {
      return value;
    }
  }

  // A spread lane has 4 bytes to spare. Unless `Exact`, it reads them from the next columns and
  // writes them over the next rows' place, which is filled later.
  template <bool Exact>
  REAXIS_INLINE static Lane load_lane(const std::byte* from) {
    if constexpr (kSpread && Exact) {
      using Words = Retyped<8, Lane>::Type;
      return (Lane)Words{load<std::uint64_t>(from), load<std::uint32_t>(from + 8)};
    } else {
      return load<Lane>(from);
    }
  }

  template <bool Exact>
  REAXIS_INLINE static void store_row(std::byte* to, V value) {
    if constexpr (kSpread) {
      const Lane last = lane_of<sizeof(V) / kLaneBytes - 1>(value);
      if constexpr (kRows > kSide) store(to, lane_of<0>(value));
      std::memcpy(to + (kRows - kSide) * Width, &last, Exact ? kUsedBytes : kLaneBytes);
    } else {
      store(to, value);
    }
  }

  template <bool Exact, class RowAt, class OutFinder>
  REAXIS_INLINE static void transpose(RowAt row_at, const OutFinder& finder, std::byte* out,
                                      const Index* out_rows) {
    V rows[kSide];
    unroll<kSide>([&](auto i) __attribute__((always_inline)) {
      rows[i] = respace<true>(
          join_lanes<V>(load_lane<Exact>(row_at(i)), load_lane<Exact>(row_at(i + kRows - kSide))));
    });
    if constexpr (kSide > 1) {
      unroll<__builtin_ctz(kSide)>([&](auto) __attribute__((always_inline)) {
        V zipped[kSide];
        unroll<kSide>([&](auto i) __attribute__((always_inline)) {
          zipped[i] = zip<kSlot, i % 2>(rows[i / 2], rows[i / 2 + kSide / 2]);
        });
        unroll<kSide>([&](auto i) __attribute__((always_inline)) { rows[i] = zipped[i]; });
      });
    }
    const auto out_at = finder.template from<kSide>(out, out_rows);
    unroll<kSide>([&](auto i) __attribute__((always_inline)) {
      store_row<Exact>(out_at(i), respace<false>(rows[i]));
    });
  }
};

// A line's worth of columns from one block's rows.
template <int Width, class V, bool Quads, bool Aliased>
struct Strip {
  using B = Block<Width, V>;
  static constexpr int kColumns = kLineBytes / B::kSlot;
  static constexpr int kBlocks = kColumns / B::kSide;

  RowFinder<Quads> src_finder;
  RowFinder<Quads> out_finder;

  // `work` is what each block reports.
  template <bool Exact>
  REAXIS_INLINE void whole(const std::byte* src, const Index* src_rows, std::byte* out,
                           const Index* out_rows, Pacer& pacer, Index work) const {
    if constexpr (B::kSide <= 4) {
      const auto row_at = src_finder.template from<B::kRows>(src, src_rows);
      unroll<kBlocks>([&](auto i) __attribute__((always_inline)) {
        B::template transpose<Exact>(
            [&](int row) __attribute__((always_inline)) { return row_at(row) + i * B::kUsedBytes; },
            out_finder, out, out_rows + i * B::kSide);
      });
      pacer.add(kBlocks * work);
    } else {
      // Aliased rows would evict each other before their lines are used up.
      alignas(kLineBytes) std::byte aside[Aliased ? B::kRows : 1][kLineBytes];
      if constexpr (Aliased) {
        const auto row_at = src_finder.template from<B::kRows>(src, src_rows);
        unroll<B::kRows * kLineBytes / kVectorBytes>([&](auto i) __attribute__((always_inline)) {
          constexpr int kRow = i * kVectorBytes / kLineBytes;
          constexpr int kAt = i * kVectorBytes % kLineBytes;
          store(aside[kRow] + kAt, load(row_at(kRow) + kAt));
        });
      }
#pragma GCC unroll 1
      for (Index column = 0; column < kColumns; column += B::kSide) {
        if constexpr (Aliased) {
          B::template transpose<true>(
              [&](int row) __attribute__((always_inline)) { return aside[row] + column * Width; },
              out_finder, out, out_rows + column);
        } else {
          single(src + column * Width, src_rows, out, out_rows + column);
        }
        pacer.add(work);
      }
    }
  }

  REAXIS_INLINE void single(const std::byte* src, const Index* src_rows, std::byte* out,
                            const Index* out_rows) const {
    B::template transpose<true>(src_finder.template from<B::kRows>(src, src_rows), out_finder, out,
                                out_rows);
  }
};

// The sheet is walked in squares of about a line a side, so that each line is finished while it is
// in the first-level cache. A ragged edge is covered by moving the last block back.
template <int Width, class V, bool Quads, bool Aliased>
void transpose(const Sheet& sheet, Batch batch, const std::byte* src_base, std::byte* out_base,
               Pump* pump) {
  using S = Strip<Width, V, Quads, Aliased>;
  using B = typename S::B;
  constexpr Index kSpare = (kLaneBytes - B::kUsedBytes + Width - 1) / Width;
  const auto [src_rows, out_rows, rows, columns] = sheet;
  const S strip{{src_rows, rows}, {out_rows, columns}};
  Pacer pacer(pump);

  for (Index item = 0; item < batch.count; ++item) {
    const std::byte* src = src_base + batch.offsets[item].src;
    std::byte* out = out_base + batch.offsets[item].out;
    for (Index top = 0; top < rows; top += S::kColumns) {
      const Index bottom = lesser(top + S::kColumns, rows);
      Index left = 0;
      for (; left + S::kColumns + kSpare <= columns; left += S::kColumns) {
#pragma GCC unroll 1
        for (Index next = top; next < bottom; next += B::kRows) {
          const Index row = lesser(next, rows - B::kRows);
          const Index work = B::kUsedBytes * lesser(B::kRows, rows - next);
          if (B::kSpread && row + B::kRows + kSpare <= rows) {
            strip.template whole<false>(src + left * Width, src_rows + row, out + row * Width,
                                        out_rows + left, pacer, work);
          } else {
            strip.template whole<true>(src + left * Width, src_rows + row, out + row * Width,
                                       out_rows + left, pacer, work);
          }
        }
      }
      for (; left < columns; left += B::kSide) {
        const Index column = lesser(left, columns - B::kSide);
#pragma GCC unroll 1
        for (Index next = top; next < bottom; next += B::kRows) {
          const Index row = lesser(next, rows - B::kRows);
          strip.single(src + column * Width, src_rows + row, out + row * Width, out_rows + column);
        }
        pacer.add(lesser(B::kSide, columns - left) * (bottom - top) * Width);
      }
    }
  }
}

template <int Width>
Kernel<Sheet> choose(Index rows, Index columns, SheetTraits traits) {
  using Wide = Block<Width, Vector>;
  if constexpr (Wide::kSpread && Wide::kSide > 1 && !kHasByteShuffle) {
    return nullptr;
  } else {
    if (rows < Wide::kSide || columns < Wide::kSide) return nullptr;
    if (rows < Wide::kRows) return transpose<Width, Lane, false, false>;
    if constexpr (Width <= 2) {
      if (traits.aliased && traits.quads) return transpose<Width, Vector, true, true>;
      if (traits.aliased) return transpose<Width, Vector, false, true>;
    }
    if constexpr (Width <= 4) {
      if (traits.quads) return transpose<Width, Vector, true, false>;
    }
    return transpose<Width, Vector, false, false>;
  }
}

}  // namespace

Kernel<Sheet> transpose_kernel(Index width, Index rows, Index columns, SheetTraits traits) {
  return [&]<int... Widths>(std::integer_sequence<int, Widths...>) {
    Kernel<Sheet> kernel = nullptr;
    ((kernel = width == Widths ? choose<Widths>(rows, columns, traits) : kernel), ...);
    return kernel;
  }
  (std::integer_sequence<int, 1, 2, 3, 4, 6, 8, 12, 16>{});
}

}  // namespace reaxis::cpu::REAXIS_ISA
