// Interleaving of three planes, with ordinary stores.
#include "cpu/kernels/plane_mixer.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {

constexpr int kThree = 3;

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
      Vector vectors[kThree];
      if constexpr (Interleaving) {
        load_joined<Width>(src + at, offsets, vectors);
      } else {
        load_split<Width>(src + at * kThree, vectors);
      }
      unroll<kThree>([&](auto i) REAXIS_INLINED {
        store(out + (Interleaving ? at * kThree + i * kVectorBytes : at + offsets[i]), vectors[i]);
      });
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
