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
      }(std::make_integer_sequence<int, sizeof(V)>{});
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

  template <bool Exact, class RowAt>
  REAXIS_INLINE static void transpose(RowAt row_at, std::byte* out, const Index* out_rows) {
    V rows[kSide];
    unroll<kSide>([&](auto i) __attribute__((always_inline)) {
      rows[i] = respace<true>(join_lanes<V>(load_lane<Exact>(row_at(i)),
                                            load_lane<Exact>(row_at(i + kRows - kSide))));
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
    unroll<kSide>([&](auto i) __attribute__((always_inline)) {
      store_row<Exact>(out + out_rows[i], respace<false>(rows[i]));
    });
  }
};

// The sheet is walked in squares of about a line a side, so that each line is finished while it is
// in the first-level cache. A ragged edge is covered by moving the last block back.
//
// With `Aliased`, a block's rows would evict each other before their lines are used up, so a line's
// worth of each is copied aside first.
template <int Width, class V, bool Aliased>
void transpose(const Sheet& sheet, Batch batch, const std::byte* src_base, std::byte* out_base,
               Pump* pump) {
  using B = Block<Width, V>;
  constexpr Index kSquare = kLineBytes / B::kSlot;
  constexpr Index kSpare = (kLaneBytes - B::kUsedBytes + Width - 1) / Width;
  const auto [src_rows, out_rows, rows, columns] = sheet;
  Pacer pacer(pump);

  for (Index item = 0; item < batch.count; ++item) {
    const std::byte* src = src_base + batch.offsets[item].src;
    std::byte* out = out_base + batch.offsets[item].out;
    for (Index top = 0; top < rows; top += kSquare) {
      const Index bottom = lesser(top + kSquare, rows);
      for (Index left = 0; left < columns; left += kSquare) {
        const Index right = lesser(left + kSquare, columns);
        for (Index next_row = top; next_row < bottom; next_row += B::kRows) {
          const Index row = lesser(next_row, rows - B::kRows);
          std::byte* to = out + row * Width;
          const Index* from = src_rows + row;

          if (Aliased && right - left == kSquare) {
            alignas(kLineBytes) std::byte aside[B::kRows][kLineBytes];
            for (int i = 0; i < B::kRows; ++i) {
              unroll<kLineBytes / kVectorBytes>([&](auto part) __attribute__((always_inline)) {
                store(aside[i] + part * kVectorBytes,
                      load(src + from[i] + left * Width + part * kVectorBytes));
              });
            }
#pragma GCC unroll 1
            for (Index column = 0; column < kSquare; column += B::kSide) {
              B::template transpose<true>([&](int i) { return aside[i] + column * Width; }, to,
                                          out_rows + left + column);
            }
          } else {
            const bool inside = row + B::kRows + kSpare <= rows && right + kSpare <= columns;
#pragma GCC unroll 1
            for (Index next_column = left; next_column < right; next_column += B::kSide) {
              const Index column = lesser(next_column, columns - B::kSide);
              const auto row_at = [from, at = src + column * Width](int i) { return at + from[i]; };
              if (B::kSpread && inside) {
                B::template transpose<false>(row_at, to, out_rows + column);
              } else {
                B::template transpose<true>(row_at, to, out_rows + column);
              }
            }
          }
          pacer.add((right - left) * lesser(B::kRows, rows - next_row) * Width);
        }
      }
    }
  }
}

template <int Width>
Kernel<Sheet> choose(Index rows, Index columns, bool aliased) {
  using Wide = Block<Width, Vector>;
  if constexpr (Wide::kSpread && Wide::kSide > 1 && !kHasByteShuffle) {
    return nullptr;
  } else {
    if (rows < Wide::kSide || columns < Wide::kSide) return nullptr;
    if (rows < Wide::kRows) return transpose<Width, Lane, false>;
    if constexpr (Width <= 2) {
      if (aliased) return transpose<Width, Vector, true>;
    }
    return transpose<Width, Vector, false>;
  }
}

}  // namespace

Kernel<Sheet> transpose_kernel(Index width, Index rows, Index columns, bool aliased) {
  return [&]<int... Widths>(std::integer_sequence<int, Widths...>) {
    Kernel<Sheet> kernel = nullptr;
    ((kernel = width == Widths ? choose<Widths>(rows, columns, aliased) : kernel), ...);
    return kernel;
  }(std::integer_sequence<int, 1, 2, 3, 4, 6, 8, 12, 16>{});
}

}  // namespace reaxis::cpu::REAXIS_ISA
