// Transposes a sheet with ordinary stores.
#include "cpu/kernels/block.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {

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
      unroll<kBlocks>([&](auto i) REAXIS_INLINED {
        B::template transpose<Exact>([&](int row)
                                         REAXIS_INLINED { return row_at(row) + i * B::kUsedBytes; },
                                     out_finder, out, out_rows + i * B::kSide);
      });
      pacer.add(kBlocks * work);
    } else {
      alignas(kLineBytes) std::byte aside[Aliased ? B::kRows : 1][kLineBytes];
      if constexpr (Aliased) set_aside(src_finder.template from<B::kRows>(src, src_rows), aside);
#pragma GCC unroll 1
      for (Index column = 0; column < kColumns; column += B::kSide) {
        if constexpr (Aliased) {
          B::template transpose<true>([&](int row)
                                          REAXIS_INLINED { return aside[row] + column * Width; },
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
    // On a smaller sheet, the edges that need two moves an element are most of it.
    constexpr Index kMinOddSide = 4;
    const bool is_large = rows >= kMinOddSide && columns >= kMinOddSide;
    return kernel == nullptr && is_large ? odd_width_kernel(width) : kernel;
  }
  (std::integer_sequence<int, 1, 2, 3, 4, 6, 8, 12, 16>{});
}

}  // namespace reaxis::cpu::REAXIS_ISA
