// Whole cache lines: streaming them out, and carrying a part of one until its rest arrives. A line
// must never be streamed in parts: that runs at a third of the speed.
#pragma once

#include "cpu/kernels/per_isa.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {  // NOLINT(google-build-namespaces, cert-dcl59-cpp)

inline constexpr int kVectorsPerLine = kLineBytes / kVectorBytes;

struct Line {
  Vector parts[kVectorsPerLine];
};

REAXIS_INLINE Index offset_in_line(const std::byte* address) {
  return static_cast<Index>(reinterpret_cast<std::uintptr_t>(address) % kLineBytes);
}

REAXIS_INLINE void prefetch_line(const std::byte* address) {
  constexpr int kToSecondLevel = 2;
  __builtin_prefetch(address, 0, kToSecondLevel);
}

REAXIS_INLINE Line load_line(const std::byte* from) {
  Line line;
  unroll<kVectorsPerLine>([&](auto i)
                              REAXIS_INLINED { line.parts[i] = load(from + i * kVectorBytes); });
  return line;
}

REAXIS_INLINE void store_line(std::byte* to, const Line& line) {
  unroll<kVectorsPerLine>([&](auto i)
                              REAXIS_INLINED { store(to + i * kVectorBytes, line.parts[i]); });
}

REAXIS_INLINE void stream_line(std::byte* to, const Line& line) {
#if defined(__aarch64__)
  for (int i = 0; i < kVectorsPerLine; i += 2) {
    using Pair = std::byte[2 * kVectorBytes];
    asm("stnp %q1, %q2, %0"
        : "=Q"(*reinterpret_cast<Pair*>(to + i * kVectorBytes))
        : "w"(line.parts[i]), "w"(line.parts[i + 1]));
  }
#else
  unroll<kVectorsPerLine>([&](auto i) REAXIS_INLINED {
#if defined(__AVX2__)
    _mm256_stream_si256(reinterpret_cast<__m256i*>(to) + i, (__m256i)line.parts[i]);
#elif defined(__x86_64__)
    _mm_stream_si128(reinterpret_cast<__m128i*>(to) + i, (__m128i)line.parts[i]);
#else
    store(to + i * kVectorBytes, line.parts[i]);
#endif
  });
#endif
}

// A line of ones and a line of zeros, from which any mask for `splice` can be loaded.
struct alignas(kLineBytes) SpliceMasks {
  std::byte bytes[2 * kLineBytes] = {};
  constexpr SpliceMasks() {
    for (Index i = 0; i < kLineBytes; ++i) bytes[i] = std::byte{0xFF};
  }
};
inline constexpr SpliceMasks kSpliceMasks;

// The first `count` bytes of `head`, and the rest of `tail`.
REAXIS_INLINE Line splice(const Line& head, const Line& tail, Index count) {
  const Line mask = load_line(kSpliceMasks.bytes + kLineBytes - count);
  Line line;
  unroll<kVectorsPerLine>([&](auto i) REAXIS_INLINED {
    line.parts[i] = blend(tail.parts[i], head.parts[i], mask.parts[i]);
  });
  return line;
}

inline void flush_carry(const Carry& carry) {
  const Index held = offset_in_line(carry.end);
  std::memcpy(carry.end - held, carry.line, held);
}

// Keeps the part of `line` before `end`, where a run stops. The carry must be empty.
REAXIS_INLINE void hold(Carry& carry, const Line& line, std::byte* end) {
  // A panel's source pushes the carries out to the last-level cache between two uses.
  constexpr int kCarriesAhead = 8;
  __builtin_prefetch(&carry + kCarriesAhead);
  store_line(carry.line, line);
  carry.end = end;
}

// A run starts where the carry does not lead, so ordinary stores write the parts of lines on either
// side of the break. `line` is the one that `start` lies in.
[[gnu::noinline]] inline void write_break(Carry& carry, std::byte* start, const std::byte* line) {
  if (carry.end != nullptr) flush_carry(carry);
  carry.end = nullptr;
  const Index before = offset_in_line(start);
  if (before != 0) std::memcpy(start, line + before, kLineBytes - before);
}

// Completes the line in which a run starts, and empties the carry. False if the line cannot be
// streamed; its bytes from `start` on have been written then.
REAXIS_INLINE bool continue_carry(Carry& carry, std::byte* start, Line& line) {
  if (carry.end == start) [[likely]] {
    line = splice(load_line(carry.line), line, offset_in_line(start));
    carry.end = nullptr;
    return true;
  }
  std::byte bytes[kLineBytes];
  store_line(bytes, line);
  write_break(carry, start, bytes);
  return false;
}

}  // namespace
}  // namespace reaxis::cpu::REAXIS_ISA
