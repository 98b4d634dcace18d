// The one register transpose. Within each lane, a round zips row i with row i + n/2:
//
//   a0 a1 a2 a3      a0 c0 a1 c1      a0 b0 c0 d0
//   b0 b1 b2 b3  ->  a2 c2 a3 c3  ->  a1 b1 c1 d1     log2(n) rounds, for every width
//   c0 c1 c2 c3      b0 d0 b1 d1      a2 b2 c2 d2
//   d0 d1 d2 d3      b2 d2 b3 d3      a3 b3 c3 d3
//
// Registers of several lanes then exchange whole lanes. Sides shorter than a lane use the same
// rounds, and the compiler drops what is not stored.
#pragma once

#include "cpu/kernels/line.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {  // NOLINT(google-build-namespaces, cert-dcl59-cpp)

template <int Width, class V, int Count>
REAXIS_INLINE void zip_rounds(V (&rows)[Count]) {
  if constexpr (Count > 1) {
    unroll<__builtin_ctz(Count)>([&](auto) REAXIS_INLINED {
      V zipped[Count];
      unroll<Count>([&](auto i) REAXIS_INLINED {
        zipped[i] = zip<Width, i % 2>(rows[i / 2], rows[i / 2 + Count / 2]);
      });
      unroll<Count>([&](auto i) REAXIS_INLINED { rows[i] = zipped[i]; });
    });
  }
}

/// How many rows come before the output reaches a line, if that is the same in every column.
template <int Width>
REAXIS_INLINE Index rows_before_line(const Block& b) {
  // Shorter rows gain less from aligned stores than another ragged edge costs.
  constexpr Index kMinRowBytes = 4 * kLineBytes;
  if (b.rows * Width < kMinRowBytes || b.columns < 2 ||
      (b.out_columns[1] - b.out_columns[0]) % kLineBytes != 0) {
    return 0;
  }
  return -address_of(b.out + b.items->out + b.out_columns[0]) % kLineBytes / Width;
}

/// A vector that starts with these bytes.
template <int Bytes>
REAXIS_INLINE auto load_first(const std::byte* from) {
  if constexpr (Bytes >= kLaneBytes) {
    return load<typename VectorOf<1, Bytes>::Type>(from);
  } else {
    using Words = VectorOf<Bytes, kLaneBytes>;
    return (Lane) typename Words::Type{load<typename Words::Word>(from)};
  }
}

template <int Bytes, int Which>
REAXIS_INLINE void store_part(std::byte* to, Lane lane) {
  if constexpr (Bytes == kLaneBytes) {
    store(to, lane);
  } else {
    store(to, ((typename VectorOf<Bytes, kLaneBytes>::Type)lane)[Which]);
  }
}

/// For cells of 3 or 6 bytes: 12 bytes of a row are spread over a lane, and packed again after.
template <int Width, class RowAt, class ColumnAt>
REAXIS_INLINE void transpose_spread(RowAt row, ColumnAt column) {
  constexpr int kSpread = Width / 3 * 4;
  constexpr int kPerLane = kLaneBytes / kSpread;
  const auto picks = []<int... I>(std::integer_sequence<int, I...>, auto pick) REAXIS_INLINED {
    return Vector{static_cast<std::uint8_t>(pick(I % kLaneBytes) % kLaneBytes)...};
  };
  constexpr std::make_integer_sequence<int, kVectorBytes> kBytes;
  const Vector spread = picks(kBytes, [](int i) { return i / kSpread * Width + i % kSpread; });
  const Vector pack = picks(kBytes, [](int i) { return i / Width * kSpread + i % Width; });
  const auto load_row = [&](int i) REAXIS_INLINED {
    auto words = (VectorOf<4, kLaneBytes>::Type)load_first<8>(row(i));
    words[2] = load<std::uint32_t>(row(i) + 8);
    return (Lane)words;
  };
  Vector rows[kPerLane];
  unroll<kPerLane>([&](int i) REAXIS_INLINED {
    rows[i] = pick_bytes(join_lanes(load_row(i), load_row((kLanes - 1) * kPerLane + i)), spread);
  });
  zip_rounds<kSpread>(rows);
  unroll<kPerLane>([&](int i) REAXIS_INLINED {
    const Vector packed = pick_bytes(rows[i], pack);
    std::byte* const to = column(i);
    if constexpr (kLanes > 1) store(to, lane_of<0>(packed));
    store_part<8, 0>(to + 12 * (kLanes - 1), lane_of<kLanes - 1>(packed));
    store_part<4, 2>(to + 12 * (kLanes - 1) + 8, lane_of<kLanes - 1>(packed));
  });
}

/// Transposes as many registers as one has elements, from `read(i)` to `write(i, value)`.
template <int Width, class Read, class Write>
REAXIS_INLINE void transpose_registers(Read read, Write write) {
  using V = decltype(read(0));
  constexpr int kPerLane = kLaneBytes / Width;
  constexpr int kGroups = sizeof(V) / kLaneBytes;
  V groups[kGroups][kPerLane];
  unroll<kGroups>([&](auto g) REAXIS_INLINED {
    unroll<kPerLane>([&](int i) REAXIS_INLINED { groups[g][i] = read(g * kPerLane + i); });
    zip_rounds<Width>(groups[g]);
  });
  unroll<kPerLane>([&](auto i) REAXIS_INLINED {
    V lanes[kGroups];
    unroll<kGroups>([&](int g) REAXIS_INLINED { lanes[g] = groups[g][i]; });
    transpose_lanes(lanes);
    unroll<kGroups>([&](int g) REAXIS_INLINED { write(g * kPerLane + i, lanes[g]); });
  });
}

/// Transposes `Rows` by `Columns` elements. `row(i)` and `column(i)` give their addresses.
template <int Width, int Rows, int Columns, class RowAt, class ColumnAt>
REAXIS_INLINE void transpose_square(RowAt row, ColumnAt column) {
  constexpr int kPerLane = kLaneBytes / Width;
  constexpr int kRowBytes = Columns * Width;
  using V = decltype(load_first<kRowBytes>(nullptr));

  if constexpr (Rows > kPerLane && Rows == Columns) {
    transpose_registers<Width>([&](int i) REAXIS_INLINED { return load<V>(row(i)); },
                               [&](int i, V value) REAXIS_INLINED { store(column(i), value); });
  } else if constexpr (Rows > kPerLane) {
    static_assert(Rows == kLanes * kPerLane && sizeof(V) == kLaneBytes);
    Vector rows[kPerLane];
    unroll<kPerLane>([&](int i) REAXIS_INLINED {
      rows[i] = join_lanes(load_first<kRowBytes>(row(i)), load_first<kRowBytes>(row(kPerLane + i)));
    });
    zip_rounds<Width>(rows);
    unroll<Columns>([&](int i) REAXIS_INLINED { store(column(i), rows[i]); });
  } else {
    V rows[Rows];
    unroll<Rows>([&](int i) REAXIS_INLINED { rows[i] = load_first<kRowBytes>(row(i)); });
    zip_rounds<Width>(rows);
    constexpr int kParts = kPerLane / Rows;
    unroll<Columns>([&](auto i) REAXIS_INLINED {
      store_part<Rows * Width, i % kParts>(column(i),
                                           lane_of<i / kPerLane>(rows[i % kPerLane / kParts]));
    });
  }
}

}  // namespace
}  // namespace reaxis::cpu::REAXIS_ISA
