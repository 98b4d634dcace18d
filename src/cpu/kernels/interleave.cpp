// Interleaving of a few planes, by zips alone.
//
// Zipping the first half of N elements with the second moves position p to 2p mod (N - 1). With
// N = planes * L, log2(L) such rounds take `element * planes + plane` to `plane * L + element`, for
// any number of planes. Unzipping goes the other way. Each lane works on a stretch of its own.
#include "cpu/kernels/per_isa.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {

template <int Width, int PlaneCount, bool Interleaving>
struct Stretch {
  static constexpr Index kLength = min_plane_length(Width, PlaneCount);
  static constexpr int kPerPlane = kLength * Width / kLaneBytes;
  static constexpr int kVectors = PlaneCount * kPerPlane;

  // Of vector `i`, in the stretch that starts at element `at`.
  template <bool Planar>
  REAXIS_INLINE static Index offset(const Index* planes, Index at, int i) {
    return Planar ? planes[i / kPerPlane] + at * Width + i % kPerPlane * kLaneBytes
                  : at * Width * PlaneCount + i * kLaneBytes;
  }

  REAXIS_INLINE static void move(const Index* planes, Index low, Index high, const std::byte* src,
                                 std::byte* out) {
    Vector now[kVectors];
    unroll<kVectors>([&](auto i) __attribute__((always_inline)) {
      now[i] = load_lanes(src + offset<Interleaving>(planes, low, i),
                          src + offset<Interleaving>(planes, high, i));
    });
    // Larger counts do not fit the registers anyway, and unrolling them only slows the build.
    constexpr int kRounds = __builtin_ctz(kLength);
    if constexpr (kVectors <= 12) {
      unroll<kRounds>([&](auto) __attribute__((always_inline)) { round(now); });
    } else {
#pragma GCC unroll 1
      for (int i = 0; i < kRounds; ++i) round(now);
    }
    unroll<kVectors>([&](auto i) __attribute__((always_inline)) {
      store(out + offset<!Interleaving>(planes, low, i), lane_of<0>(now[i]));
    });
    if constexpr (kLanes > 1) {
      unroll<kVectors>([&](auto i) __attribute__((always_inline)) {
        store(out + offset<!Interleaving>(planes, high, i), lane_of<1>(now[i]));
      });
    }
  }

  REAXIS_INLINE static void round(Vector (&now)[kVectors]) {
    constexpr int kHalf = kVectors / 2;
    Vector next[kVectors];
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
    for (int i = 0; i < kVectors; ++i) now[i] = next[i];
  }
};

template <int Width, int PlaneCount, bool Interleaving>
void move_planes(const Planes& planes, Batch batch, const std::byte* src, std::byte* out,
                 Pump* pump) {
  using S = Stretch<Width, PlaneCount, Interleaving>;
  Index offsets[PlaneCount];
  std::memcpy(offsets, planes.offsets, sizeof offsets);
  const Index length = planes.length;
  const Index last = length - S::kLength;
  Pacer pacer(pump);
  for (Index item = 0; item < batch.count; ++item) {
    const Offsets base = batch.offsets[item];
    for (Index at = 0; at < length; at += kLanes * S::kLength) {
      S::move(offsets, lesser(at, last), lesser(at + S::kLength, last), src + base.src,
              out + base.out);
      pacer.add(lesser(kLanes * S::kLength, length - at) * Width * PlaneCount);
    }
  }
}

template <int Width, int MostPlanes, bool Interleaving>
Kernel<Planes> choose(Index planes) {
  Kernel<Planes> kernel = nullptr;
  unroll<MostPlanes - 1>([&](auto i) {
    if (planes == i + 2) kernel = move_planes<Width, i + 2, Interleaving>;
  });
  return kernel;
}

// From these counts on, the square kernels fill their vectors.
template <bool Interleaving>
Kernel<Planes> choose(Index width, Index planes) {
  if (planes == 3) {
    if (const Kernel<Planes> kernel = three_planes_kernel(width, Interleaving)) return kernel;
  }
  switch (width) {
    case 1:
      return choose<1, 16, Interleaving>(planes);
    case 2:
      return choose<2, 8, Interleaving>(planes);
    case 4:
      return choose<4, 7, Interleaving>(planes);
    case 8:
      return choose<8, 3, Interleaving>(planes);
    default:
      return nullptr;
  }
}

}  // namespace

Kernel<Planes> interleave_kernel(Index width, Index planes) { return choose<true>(width, planes); }

Kernel<Planes> deinterleave_kernel(Index width, Index planes) {
  return choose<false>(width, planes);
}

}  // namespace reaxis::cpu::REAXIS_ISA
