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
#include <simde/x86/avx512.h>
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

/// Element i, of 1 or 4 bytes, becomes element `picks[i]` of `low` followed by `high`.
template <int Width>
REAXIS_INLINE Vector512 pick_from_two(Vector512 low, Vector512 high, Vector512 picks) {
  const auto a = (__m512i)low;
  const auto b = (__m512i)high;
  return (Vector512)(Width == 1 ? REAXIS_512(permutex2var_epi8, a, (__m512i)picks, b)
                                : REAXIS_512(permutex2var_epi32, a, (__m512i)picks, b));
}

/// The 64 bytes from `start` on, of `low` followed by `high`.
REAXIS_INLINE Vector512 bytes_across(Vector512 low, Vector512 high, Index start) {
  static constexpr auto kRamp = []<std::uint8_t... I>(std::integer_sequence<std::uint8_t, I...>) {
    struct {
      std::uint8_t picks[sizeof...(I)];
    } ramp{{I...}};
    return ramp;
  }
  (std::make_integer_sequence<std::uint8_t, 2 * kLineBytes>{});
  const auto* const picks = reinterpret_cast<const std::byte*>(kRamp.picks);
  return pick_from_two<1>(low, high, load<Vector512>(picks + start));
}

REAXIS_INLINE Vector512 join_halves(Vector low, Vector high) {
  return (Vector512)REAXIS_512(inserti64x4, REAXIS_512(castsi256_si512, (__m256i)low),
                               (__m256i)high, 1);
}

/// A vector of 1, 2 or 4 lanes, of which `lane(i)` gives each.
template <int Lanes, class LaneAt>
REAXIS_INLINE auto gather_lanes(LaneAt lane) {
  if constexpr (Lanes == 1) {
    return lane(0);
  } else if constexpr (Lanes == 2) {
    return join_lanes(lane(0), lane(1));
  } else {
    auto all = REAXIS_512(castsi128_si512, (__m128i)lane(0));
    all = REAXIS_512(inserti32x4, all, (__m128i)lane(1), 1);
    all = REAXIS_512(inserti32x4, all, (__m128i)lane(2), 2);
    return (Vector512)REAXIS_512(inserti32x4, all, (__m128i)lane(3), 3);
  }
}

/// Byte i becomes byte `source(i)`, which is known at compile time.
template <class V, class Source>
REAXIS_INLINE V rearranged(V value, Source /*source*/) {
  return [&]<int... I>(std::integer_sequence<int, I...>) REAXIS_INLINED {
    return (V)__builtin_shufflevector(value, value, (Source{}(I) % sizeof(V))...);
  }
  (std::make_integer_sequence<int, sizeof(V)>{});
}

/// For 1 to 64.
REAXIS_INLINE std::uint64_t first_bits(Index count) { return ~std::uint64_t{0} >> (64 - count); }

/// These two touch only the bytes that have a bit in the mask. The others are read as zeros. The
/// address is no pointer, since the first bytes may lie outside the operand.
template <class V = Vector512>
REAXIS_INLINE V load_masked(std::uintptr_t address, std::uint64_t mask) {
  const auto* const from = reinterpret_cast<const std::uint8_t*>(address);  // NOLINT(*-int-to-ptr)
#ifdef REAXIS_SIMDE
  V value{};
  for (; mask != 0; mask &= mask - 1) value[__builtin_ctzll(mask)] = from[__builtin_ctzll(mask)];
  return value;
#else
  if constexpr (sizeof(V) == 16) return (V)_mm_maskz_loadu_epi8(mask, from);
  if constexpr (sizeof(V) == 64) return (V)_mm512_maskz_loadu_epi8(mask, from);
#endif
}

template <class V>
REAXIS_INLINE void store_masked(std::uintptr_t address, std::uint64_t mask, V value) {
  auto* const to = reinterpret_cast<std::uint8_t*>(address);  // NOLINT(*-int-to-ptr)
#ifdef REAXIS_SIMDE
  for (; mask != 0; mask &= mask - 1) to[__builtin_ctzll(mask)] = value[__builtin_ctzll(mask)];
#else
  if constexpr (sizeof(V) == 16) _mm_mask_storeu_epi8(to, mask, (__m128i)value);
  if constexpr (sizeof(V) == 32) _mm256_mask_storeu_epi8(to, mask, (__m256i)value);
  if constexpr (sizeof(V) == 64) _mm512_mask_storeu_epi8(to, mask, (__m512i)value);
#endif
}

template <class V>
REAXIS_INLINE void store_prefix(std::byte* to, V value, Index bytes) {
  if (__builtin_constant_p(bytes) && bytes == sizeof(V)) return store(to, value);
  store_masked(address_of(to), first_bits(bytes), value);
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
