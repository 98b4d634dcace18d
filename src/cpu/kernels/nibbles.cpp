#include "cpu/kernels/per_isa.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {

constexpr Index kNibblesPerLane = 2 * kLaneBytes;

REAXIS_INLINE std::byte get_nibble(const std::byte* base, Index at) {
  return static_cast<std::byte>(static_cast<unsigned>(base[at >> 1]) >> (at & 1) * 4 & 15U);
}

REAXIS_INLINE void put_nibble(std::byte* base, Index at, std::byte value) {
  auto* byte = reinterpret_cast<unsigned char*>(base + (at >> 1));
  const unsigned shift = (at & 1) * 4;
  const unsigned old = __atomic_load_n(byte, __ATOMIC_RELAXED);
  const unsigned change = (old ^ static_cast<unsigned>(value) << shift) & 15U << shift;
  __atomic_fetch_xor(byte, static_cast<unsigned char>(change), __ATOMIC_RELAXED);
}

// x86 has no shifts of bytes. The bits that cross over in wider ones are masked off.
template <class V>
REAXIS_INLINE V high_halves(V v) {
  return (V)((typename VectorOf<2, sizeof(V)>::Type)v >> 4) & 0x0F;
}

REAXIS_INLINE Lane pack_lanes(const std::byte* bytes) {
  using Pairs = VectorOf<2, 2 * kLaneBytes>::Type;
  Pairs pairs;
  std::memcpy(&pairs, bytes, sizeof pairs);
  return __builtin_convertvector(pairs | pairs >> 4, Lane);
}

}  // namespace

void unpack(const std::byte* src, Nibbles run, std::byte* bytes) {
  Index done = 0;
  if (run.step == 1 && run.count > kNibblesPerLane) {
    const Index first = run.first & 1;
    const Index end = run.count - (run.count - first) % 2;
    bytes[0] = get_nibble(src, run.first);
    for (Index next = first; next < end; next += kNibblesPerLane) {
      const Index at = lesser(next, end - kNibblesPerLane);
      const auto both = load<Lane>(src + ((run.first + at) >> 1));
      store(bytes + at, zip<1, 0, Lane>(both & 0x0F, high_halves(both)));
      store(bytes + at + kLaneBytes, zip<1, 1, Lane>(both & 0x0F, high_halves(both)));
    }
    done = end;
  }
  for (; done < run.count; ++done) bytes[done] = get_nibble(src, run.first + done * run.step);
}

void pack(const std::byte* bytes, std::byte* dst, Nibbles run) {
  Index done = 0;
  if (run.step == 1) {
    done = run.first & 1;
    if (done == 1) put_nibble(dst, run.first, bytes[0]);
    const Index end = run.count - (run.count - done) % 2;
    if (end - done >= kNibblesPerLane) {
      for (; done < end; done += kNibblesPerLane) {
        done = lesser(done, end - kNibblesPerLane);
        store(dst + ((run.first + done) >> 1), pack_lanes(bytes + done));
      }
    }
    for (; done < end; done += 2) {
      dst[(run.first + done) >> 1] = static_cast<std::byte>(
          static_cast<unsigned>(bytes[done]) | static_cast<unsigned>(bytes[done + 1]) << 4);
    }
  }
  for (; done < run.count; ++done) put_nibble(dst, run.first + done * run.step, bytes[done]);
}

void exchange_halves(std::byte* a, std::byte* b, Index bytes) {
  REAXIS_REQUIRE(bytes % kVectorBytes == 0);
  using Pairs = VectorOf<2, kVectorBytes>::Type;
  for (Index at = 0; at < bytes; at += kVectorBytes) {
    const auto first = load<Vector>(a + at);
    const auto second = load<Vector>(b + at);
    const Vector change = ((Vector)((Pairs)first >> 4) ^ second) & 0x0F;
    store(a + at, first ^ (Vector)((Pairs)change << 4));
    store(b + at, second ^ change);
  }
}

}  // namespace reaxis::cpu::REAXIS_ISA
