// The few vector operations that the kernels need. A vector is one or two lanes of 16 bytes, and
// shuffles stay within a lane.
//
// Only for sources that are compiled once per instruction set. Everything here has internal
// linkage, or the linker could hand an AVX2 copy of an inline function to a baseline caller; for
// the same reason such sources must not call inline functions of other headers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "cpu/kernels/kernels.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define REAXIS_INLINE [[gnu::always_inline]] inline
// The same for a lambda.
#define REAXIS_INLINED __attribute__((always_inline))

namespace reaxis::cpu::REAXIS_ISA {
namespace {  // NOLINT(google-build-namespaces, cert-dcl59-cpp)

#ifdef __AVX2__
inline constexpr int kLanes = 2;
#else
inline constexpr int kLanes = 1;
#endif
inline constexpr int kVectorBytes = kLanes * kLaneBytes;

#if defined(__SSSE3__) || defined(__aarch64__)
inline constexpr bool kHasByteShuffle = true;
#else
inline constexpr bool kHasByteShuffle = false;
#endif

using Lane = std::uint8_t __attribute__((vector_size(kLaneBytes)));
using Vector = std::uint8_t __attribute__((vector_size(kVectorBytes)));

/// `V` seen as unsigned integers of `Width` bytes.
template <int Width, class V>
struct Retyped {
  using Word = std::conditional_t<
      Width == 1, std::uint8_t,
      std::conditional_t<Width == 2, std::uint16_t,
                         std::conditional_t<Width == 4, std::uint32_t, std::uint64_t>>>;
  // NOLINTNEXTLINE(modernize-use-using): GCC ignores the attribute on a dependent alias
  typedef Word Type __attribute__((vector_size(sizeof(V))));
};

/// Calls `body` with each of 0 to `Count - 1` as a compile-time constant.
template <int Count, class Body>
REAXIS_INLINE void unroll(Body body) {
  [&]<int... I>(std::integer_sequence<int, I...>) REAXIS_INLINED {
    (body(std::integral_constant<int, I>{}), ...);
  }
  (std::make_integer_sequence<int, Count>{});
}

template <class V = Vector>
REAXIS_INLINE V load(const std::byte* from) {
  V value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class V>
REAXIS_INLINE void store(std::byte* to, V value) {
  std::memcpy(to, &value, sizeof value);
}

/// Lane 0 from `low` and, if there is one, lane 1 from `high`.
template <class V = Vector>
REAXIS_INLINE V join_lanes(Lane low, [[maybe_unused]] Lane high) {
  if constexpr (sizeof(V) == kLaneBytes) {
    return low;
  } else {
#ifdef __AVX2__
    return (V)_mm256_inserti128_si256(_mm256_castsi128_si256((__m128i)low), (__m128i)high, 1);
#endif
  }
}

template <class V = Vector>
REAXIS_INLINE V load_lanes(const std::byte* low, [[maybe_unused]] const std::byte* high) {
  if constexpr (sizeof(V) == kLaneBytes) {
    return load<Lane>(low);
  } else {
    return join_lanes<V>(load<Lane>(low), load<Lane>(high));
  }
}

template <int Which, class V>
REAXIS_INLINE Lane lane_of(V value) {
  if constexpr (sizeof(V) == kLaneBytes) {
    return value;
  } else {
#ifdef __AVX2__
    return (Lane)_mm256_extracti128_si256((__m256i)value, Which);
#endif
  }
}

template <class V>
REAXIS_INLINE void store_lanes(std::byte* low, [[maybe_unused]] std::byte* high, V value) {
  store(low, lane_of<0>(value));
  if constexpr (sizeof(V) > kLaneBytes) store(high, lane_of<1>(value));
}

/// Within each lane, alternates the `Width`-byte elements of the low (`Half` 0) or high halves:
/// a0 b0 a1 b1 ...
template <int Width, int Half, class V>
REAXIS_INLINE V zip(V a, V b) {
  using Words = typename Retyped<Width, V>::Type;
  constexpr int kPerLane = kLaneBytes / Width;
  constexpr int kCount = sizeof(V) / Width;
  return [&]<int... I>(std::integer_sequence<int, I...>) REAXIS_INLINED {
    return (V)__builtin_shufflevector(
        (Words)a, (Words)b,
        (I / kPerLane * kPerLane + Half * kPerLane / 2 + I % kPerLane / 2 + I % 2 * kCount)...);
  }
  (std::make_integer_sequence<int, kCount>{});
}

/// The inverse of `zip`: within each lane, the even (`Odd` 0) or odd elements of a, then of b.
template <int Width, int Odd>
REAXIS_INLINE Vector unzip(Vector a, Vector b) {
#ifdef __x86_64__
  // Compilers do not find the packing instructions for lanes.
#ifdef __AVX2__
#define REAXIS_X86(operation, ...) (Vector) _mm256_##operation(__VA_ARGS__)
  using Native = __m256i;
#else
#define REAXIS_X86(operation, ...) (Vector) _mm_##operation(__VA_ARGS__)
  using Native = __m128i;
#endif
  if constexpr (Width == 1) {
    using Pairs = Retyped<2, Vector>::Type;
    const auto half = [](Vector v) { return (Native)(Odd ? (Pairs)v >> 8 : (Pairs)v & 0xFF); };
    return REAXIS_X86(packus_epi16, half(a), half(b));
  } else if constexpr (Width == 2) {
    using Pairs = Retyped<4, Vector>::Type;
    const auto half = [](Vector v) {
      return (Native)REAXIS_X86(srai_epi32, (Native)(Odd ? (Pairs)v : (Pairs)v << 16), 16);
    };
    return REAXIS_X86(packs_epi32, half(a), half(b));
  } else if constexpr (Width == 4) {
    using Floats = float __attribute__((vector_size(kVectorBytes)));
    return REAXIS_X86(shuffle_ps, (Floats)a, (Floats)b, Odd ? 0xDD : 0x88);
  } else {
    return zip<Width, Odd>(a, b);
  }
#undef REAXIS_X86
#else
  using Words = typename Retyped<Width, Vector>::Type;
  return [&]<int... I>(std::integer_sequence<int, I...>) REAXIS_INLINED {
    return (Vector)__builtin_shufflevector((Words)a, (Words)b, (2 * I + Odd)...);
  }
  (std::make_integer_sequence<int, kVectorBytes / Width>{});
#endif
}

/// `b` where the mask has a byte of ones, and `a` where it has zeros.
REAXIS_INLINE Vector blend(Vector a, Vector b, Vector mask) {
#ifdef __AVX2__
  return (Vector)_mm256_blendv_epi8((__m256i)a, (__m256i)b, (__m256i)mask);
#else
  return (a & ~mask) | (b & mask);
#endif
}

/// Byte `i` of each lane becomes that lane's byte `picks[i]`, or zero if the pick is 0x80. Only
/// where `kHasByteShuffle`.
template <class V>
REAXIS_INLINE V pick_bytes(V value, [[maybe_unused]] V picks) {
#if defined(__AVX2__)
  if constexpr (sizeof(V) == kLaneBytes) {
    return (V)_mm_shuffle_epi8((__m128i)value, (__m128i)picks);
  } else {
    return (V)_mm256_shuffle_epi8((__m256i)value, (__m256i)picks);
  }
#elif defined(__aarch64__)
  return (V)vqtbl1q_u8((uint8x16_t)value, (uint8x16_t)picks);
#else
  static_assert(sizeof(V) == 0, "this instruction set cannot shuffle bytes");
  return value;
#endif
}

}  // namespace
}  // namespace reaxis::cpu::REAXIS_ISA
