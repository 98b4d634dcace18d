// Interleaving of any small number of planes, with ordinary stores.
#include "cpu/kernels/plane_mixer.hpp"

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
    unroll<kVectors>([&](auto i) REAXIS_INLINED {
      now[i] = load_lanes(src + offset<Interleaving>(planes, low, i),
                          src + offset<Interleaving>(planes, high, i));
    });
    // Larger counts do not fit the registers anyway, and unrolling them only slows the build.
    constexpr int kRounds = __builtin_ctz(kLength);
    if constexpr (kVectors <= 12) {
      unroll<kRounds>([&](auto) REAXIS_INLINED { zip_round<Width, Interleaving>(now); });
    } else {
#pragma GCC unroll 1
      for (int i = 0; i < kRounds; ++i) zip_round<Width, Interleaving>(now);
    }
    unroll<kVectors>([&](auto i) REAXIS_INLINED {
      store(out + offset<!Interleaving>(planes, low, i), lane_of<0>(now[i]));
    });
    if constexpr (kLanes > 1) {
      unroll<kVectors>([&](auto i) REAXIS_INLINED {
        store(out + offset<!Interleaving>(planes, high, i), lane_of<1>(now[i]));
      });
    }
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
