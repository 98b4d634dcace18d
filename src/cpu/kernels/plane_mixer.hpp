// Turns a few planes into their interleaved form, and back, in registers. Each lane works on a
// stretch of its own.
#pragma once

#include "cpu/kernels/per_isa.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {  // NOLINT(google-build-namespaces, cert-dcl59-cpp)

// Zipping the first half of N elements with the second moves position p to 2p mod (N - 1). With
// N = planes * L, log2(L) such rounds take `element * planes + plane` to `plane * L + element`, for
// any number of planes. Unzipping goes the other way.
template <int Width, bool Interleaving, int Count>
REAXIS_INLINE void zip_round(Vector (&now)[Count]) {
  constexpr int kHalf = Count / 2;
  Vector next[Count];
#pragma GCC unroll 16
  for (int i = 0; i < kHalf; ++i) {
    if constexpr (Interleaving) {
      next[i] = unzip<Width, 0>(now[2 * i], now[2 * i + 1]);
      next[i + kHalf] = unzip<Width, 1>(now[2 * i], now[2 * i + 1]);
    } else {
      next[2 * i] = zip<Width, 0>(now[i], now[i + kHalf]);
      next[2 * i + 1] = zip<Width, 1>(now[i], now[i + kHalf]);
    }
  }
#pragma GCC unroll 32
  for (int i = 0; i < Count; ++i) now[i] = next[i];
}

/// For an even number of planes.
template <int Width, int Planes>
struct PlaneMixer {
  static constexpr int kRounds = __builtin_ctz(kLaneBytes / Width);

  REAXIS_INLINE static void split(Vector (&vectors)[Planes]) {
    unroll<kRounds>([&](auto) REAXIS_INLINED { zip_round<Width, false>(vectors); });
  }

  REAXIS_INLINE static void join(Vector (&vectors)[Planes]) {
    unroll<kRounds>([&](auto) REAXIS_INLINED { zip_round<Width, true>(vectors); });
  }
};

// Three planes, as in RGB. A lane holds a power of two of elements, so in three consecutive lanes a
// plane's elements all lie at different places: two blends collect them, and one shuffle sorts
// them.
//
//   r0 g0 b0 r1 | g1 b1 r2 g2 | b2 r3 g3 b3   ->   r0 r3 r2 r1   ->   r0 r1 r2 r3
template <int Width>
struct PlaneMixer<Width, 3> {
  static constexpr int kThree = 3;
  static constexpr int kPerLane = kLaneBytes / Width;

  // A vector whose byte `i` of each lane is `byte_at(element, byte within it)`.
  template <class ByteAt>
  REAXIS_INLINE static Vector pattern(ByteAt byte_at) {
    return [&]<int... I>(std::integer_sequence<int, I...>) REAXIS_INLINED {
      return Vector{static_cast<std::uint8_t>(byte_at(I % kLaneBytes / Width, I % Width))...};
    }
    (std::make_integer_sequence<int, kVectorBytes>{});
  }

  static constexpr int plane_at(int lane, int place) { return (lane * kPerLane + place) % kThree; }

  static constexpr int lane_with(int plane, int place) {
    return plane_at(0, place) == plane ? 0 : plane_at(1, place) == plane ? 1 : 2;
  }

  // Takes each element from the vector that `choice(place)` names.
  template <class Choice>
  REAXIS_INLINE static Vector merge(const Vector (&from)[kThree], Choice choice) {
    const auto mask = [&](int which) REAXIS_INLINED {
      return pattern([&](int place, int /*byte*/) { return choice(place) == which ? 0xFF : 0; });
    };
    return blend(blend(from[0], from[1], mask(1)), from[2], mask(2));
  }

  REAXIS_INLINE static void split(Vector (&vectors)[kThree]) {
    const Vector dense[kThree] = {vectors[0], vectors[1], vectors[2]};
    unroll<kThree>([&](auto plane) REAXIS_INLINED {
      const auto in_order = [=](int element, int byte) {
        return (element * kThree + plane) % kPerLane * Width + byte;
      };
      vectors[plane] = pick_bytes(merge(dense, [=](int place) { return lane_with(plane, place); }),
                                  pattern(in_order));
    });
  }

  REAXIS_INLINE static void join(Vector (&vectors)[kThree]) {
    Vector mixed[kThree];
    unroll<kThree>([&](auto plane) REAXIS_INLINED {
      const auto in_place = [=](int place, int byte) {
        return (lane_with(plane, place) * kPerLane + place) / kThree * Width + byte;
      };
      mixed[plane] = pick_bytes(vectors[plane], pattern(in_place));
    });
    unroll<kThree>([&](auto i) REAXIS_INLINED {
      vectors[i] = merge(mixed, [=](int place) { return plane_at(i, place); });
    });
  }
};

/// A vector of each plane, from the interleaved elements at `src`.
template <int Width, int Planes>
REAXIS_INLINE void load_split(const std::byte* src, Vector (&planes)[Planes]) {
  unroll<Planes>([&](auto i) REAXIS_INLINED {
    planes[i] = load_lanes(src + i * kLaneBytes, src + (Planes + i) * kLaneBytes);
  });
  PlaneMixer<Width, Planes>::split(planes);
}

/// The interleaved form of a vector of each plane, in the order of memory.
template <int Width, int Planes>
REAXIS_INLINE void load_joined(const std::byte* src, const Index* offsets,
                               Vector (&dense)[Planes]) {
  Vector vectors[Planes];
  unroll<Planes>([&](auto i) REAXIS_INLINED { vectors[i] = load(src + offsets[i]); });
  PlaneMixer<Width, Planes>::join(vectors);
  // The low lanes come first, and then the high ones.
  unroll<Planes>([&](auto i) REAXIS_INLINED {
    constexpr int kLow = i * kLanes;
    constexpr int kHigh = kLow + kLanes - 1;
    dense[i] = join_lanes(lane_of<kLow / Planes>(vectors[kLow % Planes]),
                          lane_of<kHigh / Planes>(vectors[kHigh % Planes]));
  });
}

}  // namespace
}  // namespace reaxis::cpu::REAXIS_ISA
