// Register transposes. A block is n columns of n rows per lane; each lane is loaded from its own
// row, so no shuffle has to cross lanes. A round zips row i with row i + n/2:
//
//   a0 a1 a2 a3      a0 c0 a1 c1      a0 b0 c0 d0
//   b0 b1 b2 b3  ->  a2 c2 a3 c3  ->  a1 b1 c1 d1     log2(n) rounds, for every width
//   c0 c1 c2 c3      b0 d0 b1 d1      a2 b2 c2 d2
//   d0 d1 d2 d3      b2 d2 b3 d3      a3 b3 c3 d3
//
// Elements of 3, 6 and 12 bytes are spread to the next power of two first, and packed again after.
#pragma once

#include "cpu/kernels/per_isa.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {  // NOLINT(google-build-namespaces, cert-dcl59-cpp)

// Keeps the compiler from regrouping sums into more than fit the registers.
template <class T>
REAXIS_INLINE T opaque(T value) {
  asm("" : "+r"(value));
  return value;
}

// Finds the rows of one side. With `Quads`, only every fourth is looked up: the loads of a table
// cost as much as those of the data.
template <bool Quads>
class RowFinder {
 public:
  REAXIS_INLINE RowFinder(const Index* table, Index size) {
    unroll<Quads ? kQuad : 0>([&](auto i) REAXIS_INLINED {
      within_quad_[i] = i == 0 || i >= size ? 0 : table[i] - table[0];
    });
  }

  /// A function from `i < Count` to the address of the row that `table[i]` describes.
  template <int Count, class Byte>
  REAXIS_INLINE auto from(Byte* base, const Index* table) const {
    if constexpr (Quads) {
      Byte* quads[(Count + kQuad - 1) / kQuad];
      unroll<(Count + kQuad - 1) / kQuad>(
          [&](auto i) REAXIS_INLINED { quads[i] = opaque(base + table[i * kQuad]); });
      return [quads, this](int i) REAXIS_INLINED {
        return quads[i / kQuad] + (i % kQuad == 0 ? 0 : within_quad_[i % kQuad]);
      };
    } else {
      return [base, table](int i) REAXIS_INLINED { return base + table[i]; };
    }
  }

 private:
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
      return [&]<int... I>(std::integer_sequence<int, I...>) REAXIS_INLINED {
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

  /// The steps at which `compute` lets other work in.
  static constexpr int kSteps = 1 + __builtin_ctz(kSide);

  /// Makes `rows` the block's output rows, and calls `after(step)` as it goes.
  template <bool Exact, class RowAt, class After>
  REAXIS_INLINE static void compute(RowAt row_at, V (&rows)[kSide], After after) {
    unroll<kSide>([&](auto i) REAXIS_INLINED {
      rows[i] = respace<true>(
          join_lanes<V>(load_lane<Exact>(row_at(i)), load_lane<Exact>(row_at(i + kRows - kSide))));
    });
    after(std::integral_constant<int, 0>{});
    if constexpr (kSide > 1) {
      unroll<kSteps - 1>([&](auto round) REAXIS_INLINED {
        V zipped[kSide];
        unroll<kSide>([&](auto i) REAXIS_INLINED {
          zipped[i] = zip<kSlot, i % 2>(rows[i / 2], rows[i / 2 + kSide / 2]);
        });
        unroll<kSide>([&](auto i) REAXIS_INLINED { rows[i] = zipped[i]; });
        after(std::integral_constant<int, round + 1>{});
      });
    }
  }

  template <bool Exact, class RowAt, class OutFinder>
  REAXIS_INLINE static void transpose(RowAt row_at, const OutFinder& finder, std::byte* out,
                                      const Index* out_rows) {
    V rows[kSide];
    compute<Exact>(row_at, rows, [](int /*step*/) {});
    const auto out_at = finder.template from<kSide>(out, out_rows);
    unroll<kSide>([&](auto i)
                      REAXIS_INLINED { store_row<Exact>(out_at(i), respace<false>(rows[i])); });
  }
};

/// Copies a line of each row aside. Aliased rows would evict each other before their lines are used
/// up.
template <int Rows, class RowAt>
REAXIS_INLINE void set_aside(RowAt row_at, std::byte (&aside)[Rows][kLineBytes]) {
  unroll<Rows * kLineBytes / kVectorBytes>([&](auto i) REAXIS_INLINED {
    constexpr int kRow = i * kVectorBytes / kLineBytes;
    constexpr int kAt = i * kVectorBytes % kLineBytes;
    store(aside[kRow] + kAt, load(row_at(kRow) + kAt));
  });
}

}  // namespace
}  // namespace reaxis::cpu::REAXIS_ISA
