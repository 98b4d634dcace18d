// Three planes, as in RGB. A lane holds a power of two of elements, so in three consecutive lanes a
// plane's elements all lie at different places: two blends collect them, and one shuffle sorts
// them.
//
//   r0 g0 b0 r1 | g1 b1 r2 g2 | b2 r3 g3 b3   ->   r0 r3 r2 r1   ->   r0 r1 r2 r3
#include "cpu/kernels/per_isa.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {

constexpr int kThree = 3;

template <int Width>
struct Triples {
  static constexpr int kPerLane = kLaneBytes / Width;

  // A vector whose byte `i` of each lane is `byte_at(element, byte within it)`.
  template <class ByteAt>
  REAXIS_INLINE static Vector pattern(ByteAt byte_at) {
    return [&]<int... I>(std::integer_sequence<int, I...>) __attribute__((always_inline)) {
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
    const auto mask = [&](int which) __attribute__((always_inline)) {
      return pattern([&](int place, int /*byte*/) { return choice(place) == which ? 0xFF : 0; });
    };
    return blend(blend(from[0], from[1], mask(1)), from[2], mask(2));
  }

  REAXIS_INLINE static void split(const std::byte* src, std::byte* out, const Index* planes) {
    Vector dense[kThree];
    unroll<kThree>([&](auto i) __attribute__((always_inline)) {
      dense[i] = load_lanes(src + i * kLaneBytes, src + (kThree + i) * kLaneBytes);
    });
    unroll<kThree>([&](auto plane) __attribute__((always_inline)) {
      const Vector mixed = merge(dense, [=](int place) { return lane_with(plane, place); });
      store(out + planes[plane], pick_bytes(mixed, pattern([=](int element, int byte) {
                                              return (element * kThree + plane) % kPerLane * Width +
                                                     byte;
                                            })));
    });
  }

  REAXIS_INLINE static void join(const std::byte* src, const Index* planes, std::byte* out) {
    Vector mixed[kThree];
    unroll<kThree>([&](auto plane) __attribute__((always_inline)) {
      mixed[plane] =
          pick_bytes(load(src + planes[plane]), pattern([=](int place, int byte) {
                       return (lane_with(plane, place) * kPerLane + place) / kThree * Width + byte;
                     }));
    });
    Vector dense[kThree];
    unroll<kThree>([&](auto i) __attribute__((always_inline)) {
      dense[i] = merge(mixed, [=](int place) { return plane_at(i, place); });
    });
    // The lanes in the order of memory are the low ones, then the high ones.
    unroll<kThree>([&](auto i) __attribute__((always_inline)) {
      constexpr int kLow = i * kLanes;
      constexpr int kHigh = kLow + kLanes - 1;
      store(out + i * kVectorBytes, join_lanes(lane_of<kLow / kThree>(dense[kLow % kThree]),
                                               lane_of<kHigh / kThree>(dense[kHigh % kThree])));
    });
  }
};

template <int Width, bool Interleaving>
void move_three(const Planes& planes, Batch batch, const std::byte* src_base, std::byte* out_base,
                Pump* pump) {
  static_assert(min_plane_length(Width, kThree) * Width >= kVectorBytes);
  const Index offsets[kThree] = {planes.offsets[0], planes.offsets[1], planes.offsets[2]};
  const Index bytes = planes.length * Width;
  Pacer pacer(pump);
  for (Index item = 0; item < batch.count; ++item) {
    const std::byte* const src = src_base + batch.offsets[item].src;
    std::byte* const out = out_base + batch.offsets[item].out;
    for (Index next = 0; next < bytes; next += kVectorBytes) {
      const Index at = lesser(next, bytes - kVectorBytes);
      if constexpr (Interleaving) {
        Triples<Width>::join(src + at, offsets, out + at * kThree);
      } else {
        Triples<Width>::split(src + at * kThree, out + at, offsets);
      }
      pacer.add((at + kVectorBytes - next) * kThree);
    }
  }
}

template <int... Widths>
Kernel<Planes> choose([[maybe_unused]] Index width, [[maybe_unused]] bool interleaving) {
  Kernel<Planes> kernel = nullptr;
  if constexpr (kHasByteShuffle) {
    ((kernel = width != Widths ? kernel
               : interleaving  ? move_three<Widths, true>
                               : move_three<Widths, false>),
     ...);
  }
  return kernel;
}

}  // namespace

Kernel<Planes> three_planes_kernel(Index width, bool interleaving) {
  return choose<1, 2, 4>(width, interleaving);
}

}  // namespace reaxis::cpu::REAXIS_ISA
