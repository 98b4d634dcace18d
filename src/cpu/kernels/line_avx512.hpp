// AVX2, and a register that holds a whole line. The tests also build this through SIMDe.
#pragma once

// GCC 12 warns of the placeholders that its own intrinsics leave undefined on purpose.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#include "cpu/kernels/line_avx2.hpp"

#define REAXIS_LINE_REGISTERS

#ifdef REAXIS_SIMDE
#include <simde/x86/avx512/cmpge.h>
#include <simde/x86/avx512/permutex2var.h>
#include <simde/x86/avx512/permutexvar.h>
#include <simde/x86/avx512/shuffle.h>
#include <simde/x86/avx512/unpackhi.h>
#include <simde/x86/avx512/unpacklo.h>
#define REAXIS_512(operation, ...) simde_mm512_##operation(__VA_ARGS__)
#else
#define REAXIS_512(operation, ...) _mm512_##operation(__VA_ARGS__)
#endif

namespace reaxis::cpu::REAXIS_ISA {
namespace {  // NOLINT(google-build-namespaces, cert-dcl59-cpp)

using Vector512 = VectorOf<1, kLineBytes>::Type;

template <int Width, int Half>
REAXIS_INLINE Vector512 zip(Vector512 first, Vector512 second) {
  const auto a = (__m512i)first;
  const auto b = (__m512i)second;
#define REAXIS_ZIP(bits)                                       \
  (Vector512)(Half == 0 ? REAXIS_512(unpacklo_epi##bits, a, b) \
                        : REAXIS_512(unpackhi_epi##bits, a, b))
  if constexpr (Width == 1) return REAXIS_ZIP(8);
  if constexpr (Width == 2) return REAXIS_ZIP(16);
  if constexpr (Width == 4) return REAXIS_ZIP(32);
  return REAXIS_ZIP(64);
#undef REAXIS_ZIP
}

/// Two lanes of `a`, then two of `b`, each named by two bits.
template <int Picks>
REAXIS_INLINE Vector512 pick_lanes(Vector512 a, Vector512 b) {
  return (Vector512)REAXIS_512(shuffle_i32x4, (__m512i)a, (__m512i)b, Picks);
}

REAXIS_INLINE void transpose_lanes(Vector512 (&v)[4]) {
  const Vector512 low[] = {pick_lanes<0x44>(v[0], v[1]), pick_lanes<0x44>(v[2], v[3])};
  const Vector512 high[] = {pick_lanes<0xEE>(v[0], v[1]), pick_lanes<0xEE>(v[2], v[3])};
  v[0] = pick_lanes<0x88>(low[0], low[1]);
  v[1] = pick_lanes<0xDD>(low[0], low[1]);
  v[2] = pick_lanes<0x88>(high[0], high[1]);
  v[3] = pick_lanes<0xDD>(high[0], high[1]);
}

template <int Which>
REAXIS_INLINE Lane lane_of(Vector512 value) {
  return [&]<int... I>(std::integer_sequence<int, I...>) REAXIS_INLINED {
    return (Lane)__builtin_shufflevector(value, value, (Which * kLaneBytes + I)...);
  }
  (std::make_integer_sequence<int, kLaneBytes>{});
}

/// Byte i becomes byte `picks[i]` of `value`, unless that is `Term::kNoByte`.
REAXIS_INLINE Vector512 pick_bytes_into(Vector512 merged, Vector512 value, Vector512 picks) {
  const auto picked = REAXIS_512(cmpge_epi8_mask, (__m512i)picks, __m512i{});
  return (Vector512)REAXIS_512(mask_permutexvar_epi8, (__m512i)merged, picked, (__m512i)picks,
                               (__m512i)value);
}

/// The 64 bytes from `start` on, of `low` followed by `high`.
REAXIS_INLINE Vector512 bytes_across(Vector512 low, Vector512 high, Index start) {
  const auto ramp =
      []<std::uint8_t... I>(std::integer_sequence<std::uint8_t, I...>) REAXIS_INLINED {
    return Vector512{I...};
  }
  (std::make_integer_sequence<std::uint8_t, kLineBytes>{});
  const Vector512 picks = ramp + static_cast<std::uint8_t>(start);
  return (Vector512)REAXIS_512(permutex2var_epi8, (__m512i)low, (__m512i)picks, (__m512i)high);
}

REAXIS_INLINE void stream(std::byte* to, Vector512 value) {
#ifdef REAXIS_SIMDE
  store(to, value);
#else
  _mm512_stream_si512(reinterpret_cast<__m512i*>(to), (__m512i)value);
#endif
}

}  // namespace
}  // namespace reaxis::cpu::REAXIS_ISA
