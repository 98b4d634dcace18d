#pragma once

#include <immintrin.h>

#include "cpu/kernels/simd.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {  // NOLINT(google-build-namespaces, cert-dcl59-cpp)

using Vector = VectorOf<1, 2 * kLaneBytes>::Type;
inline constexpr bool kHasByteShuffle = true;

REAXIS_INLINE Vector join_lanes(Lane low, Lane high) {
  return (Vector)_mm256_inserti128_si256(_mm256_castsi128_si256((__m128i)low), (__m128i)high, 1);
}

template <int Which>
REAXIS_INLINE Lane lane_of(Vector value) {
  return (Lane)_mm256_extracti128_si256((__m256i)value, Which);
}

REAXIS_INLINE void transpose_lanes(Vector (&v)[2]) {
  const auto a = (__m256i)v[0];
  const auto b = (__m256i)v[1];
  v[0] = (Vector)_mm256_permute2x128_si256(a, b, 0x20);
  v[1] = (Vector)_mm256_permute2x128_si256(a, b, 0x31);
}

REAXIS_INLINE Vector pick_bytes(Vector value, Vector picks) {
  return (Vector)_mm256_shuffle_epi8((__m256i)value, (__m256i)picks);
}

REAXIS_INLINE void stream(std::byte* to, Lane value) {
  _mm_stream_si128(reinterpret_cast<__m128i*>(to), (__m128i)value);
}
REAXIS_INLINE void stream(std::byte* to, Vector value) {
  _mm256_stream_si256(reinterpret_cast<__m256i*>(to), (__m256i)value);
}
REAXIS_INLINE void fence_streams() { _mm_sfence(); }

}  // namespace
}  // namespace reaxis::cpu::REAXIS_ISA
