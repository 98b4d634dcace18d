// Copies of whole runs. Any length is covered by moves of one fixed size, the last one overlapping.
#include "cpu/kernels/per_isa.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {

template <int Bytes>
REAXIS_INLINE void copy_fixed(std::byte* to, const std::byte* from) {
  if constexpr (Bytes < kVectorBytes) {
    std::memcpy(to, from, Bytes);
  } else {
    unroll<Bytes / kVectorBytes>([&](auto i) REAXIS_INLINED {
      store(to + i * kVectorBytes, load(from + i * kVectorBytes));
    });
  }
}

// For runs of exactly `Bytes`, or else of up to twice that.
template <int Bytes, bool Exact>
void copy_short(const Runs& runs, Batch batch, const std::byte* src_base, std::byte* out_base,
                Pump* pump) {
  constexpr Index kRunsPerPass = (kBytesBetweenPumps + Bytes - 1) / Bytes;
  const auto [offsets, count, bytes] = runs;
  const Index tail = bytes - Bytes;
  Pacer pacer(pump);
  for (Index item = 0; item < batch.count; ++item) {
    const std::byte* src = src_base + batch.offsets[item].src;
    std::byte* out = out_base + batch.offsets[item].out;
    for (Index first = 0; first < count; first += kRunsPerPass) {
      const Index end = lesser(first + kRunsPerPass, count);
#pragma GCC unroll 4
      for (Index run = first; run < end; ++run) {
        const Offsets at = offsets[run];
        copy_fixed<Bytes>(out + at.out, src + at.src);
        if constexpr (!Exact) copy_fixed<Bytes>(out + at.out + tail, src + at.src + tail);
      }
      pacer.add((end - first) * bytes);
    }
  }
}

// For more than a line.
REAXIS_INLINE void copy_long_run(std::byte* to, const std::byte* from, Index bytes, Pacer& pacer) {
  constexpr Index kHalf = kLineBytes / 2;
  // After the first vector the stores are aligned: one that straddles two lines costs double.
  copy_fixed<kVectorBytes>(to, from);
  Index at = kVectorBytes - reinterpret_cast<std::uintptr_t>(to) % kVectorBytes;
  pacer.add(at);
  while (at + kLineBytes < bytes) {
    const Index begin = at;
    const Index stop = lesser(at + kBytesBetweenPumps, bytes - kLineBytes);
    for (; at < stop; at += kLineBytes) copy_fixed<kLineBytes>(to + at, from + at);
    pacer.add(at - begin);
  }
  if (bytes - at > kHalf) copy_fixed<kHalf>(to + at, from + at);
  copy_fixed<kHalf>(to + bytes - kHalf, from + bytes - kHalf);
  pacer.add(bytes - at);
}

void copy_long(const Runs& runs, Batch batch, const std::byte* src, std::byte* out, Pump* pump) {
  const auto [offsets, count, bytes] = runs;
  Pacer pacer(pump);
  for (Index item = 0; item < batch.count; ++item) {
    const Offsets base = batch.offsets[item];
    for (Index run = 0; run < count; ++run) {
      copy_long_run(out + base.out + offsets[run].out, src + base.src + offsets[run].src, bytes,
                    pacer);
    }
  }
}

}  // namespace

void copy_bytes(std::byte* to, const std::byte* from, Index bytes) {
  if (bytes <= kLineBytes) {
    std::memcpy(to, from, bytes);
    return;
  }
  Pacer unpaced(nullptr);
  copy_long_run(to, from, bytes, unpaced);
}

Kernel<Runs> copy_runs_kernel(Index bytes) {
  Kernel<Runs> kernel = copy_long;
  unroll<8>([&](auto power) {
    constexpr int kBytes = 1 << power;
    if (bytes == kBytes) kernel = copy_short<kBytes, true>;
    if constexpr (kBytes > 1 && kBytes < kLineBytes) {
      if (bytes > kBytes && bytes < 2 * kBytes) kernel = copy_short<kBytes, false>;
    }
  });
  return kernel;
}

}  // namespace reaxis::cpu::REAXIS_ISA
