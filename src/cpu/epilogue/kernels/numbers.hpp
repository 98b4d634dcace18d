// core/rounding.hpp for a block of elements: as many as one vector holds floats.
#pragma once

#include "cpu/epilogue/kernels/epilogue_kernels.hpp"
#include "cpu/kernels/line.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {  // NOLINT(google-build-namespaces, cert-dcl59-cpp)

inline constexpr int kBlock = kRegisterBytes / 4;
static_assert(kBlock <= kMinKernelNumbers);

using Floats = float __attribute__((vector_size(kRegisterBytes)));
using Ints = std::int32_t __attribute__((vector_size(kRegisterBytes)));
using Words = std::uint32_t __attribute__((vector_size(kRegisterBytes)));
using HalfDoubles = double __attribute__((vector_size(kRegisterBytes)));
using LongWords = std::uint64_t __attribute__((vector_size(kRegisterBytes)));

struct Doubles {
  HalfDoubles low;
  HalfDoubles high;
};

template <Number Type>
inline constexpr int kWidthOf =
    Type == Number::f64                                                 ? 8
    : Type == Number::i8 || Type == Number::u8                          ? 1
    : Type == Number::f32 || Type == Number::i32 || Type == Number::u32 ? 4
                                                                        : 2;

/// Every element `value`. Subtracting 0 keeps the sign of a zero, where adding would not.
template <class Block>
REAXIS_INLINE Block splat(double value) {
  if constexpr (std::is_same_v<Block, Floats>) {
    return static_cast<float>(value) - Floats{};
  } else {
    return {value - HalfDoubles{}, value - HalfDoubles{}};
  }
}

REAXIS_INLINE Doubles operator*(Doubles a, Doubles b) { return {a.low * b.low, a.high * b.high}; }

/// a * b + c. Fused by name where the CPU can, so that every copy of a loop rounds alike.
template <class V>
REAXIS_INLINE V multiply_add(V a, V b, V c) {
#if defined(__AVX512BW__)
  if constexpr (std::is_same_v<V, Floats>) {
    return _mm512_fmadd_ps(a, b, c);
  } else {
    return _mm512_fmadd_pd(a, b, c);
  }
#elif defined(__AVX2__)
  if constexpr (std::is_same_v<V, Floats>) {
    return _mm256_fmadd_ps(a, b, c);
  } else {
    return _mm256_fmadd_pd(a, b, c);
  }
#elif defined(__aarch64__)
  if constexpr (std::is_same_v<V, Floats>) {
    return vfmaq_f32(c, a, b);
  } else {
    return vfmaq_f64(c, a, b);
  }
#else
  return a * b + c;
#endif
}

REAXIS_INLINE Doubles multiply_add(Doubles a, Doubles b, Doubles c) {
  return {multiply_add(a.low, b.low, c.low), multiply_add(a.high, b.high, c.high)};
}

/// From `Floats` or `Ints`.
template <class V>
REAXIS_INLINE Doubles to_doubles(V v) {
#if defined(__AVX512BW__)
  const __m256i low = _mm512_castsi512_si256((__m512i)v);
  const __m256i high = _mm512_extracti64x4_epi64((__m512i)v, 1);
  if constexpr (std::is_same_v<V, Floats>) {
    return {_mm512_cvtps_pd((__m256)low), _mm512_cvtps_pd((__m256)high)};
  } else {
    return {_mm512_cvtepi32_pd(low), _mm512_cvtepi32_pd(high)};
  }
#elif defined(__AVX2__)
  const Lane low = lane_of<0>((Vector)v);
  const Lane high = lane_of<1>((Vector)v);
  if constexpr (std::is_same_v<V, Floats>) {
    return {_mm256_cvtps_pd((__m128)low), _mm256_cvtps_pd((__m128)high)};
  } else {
    return {_mm256_cvtepi32_pd((__m128i)low), _mm256_cvtepi32_pd((__m128i)high)};
  }
#else
  using Wide = double __attribute__((vector_size(2 * kRegisterBytes)));
  const Wide wide = __builtin_convertvector(v, Wide);
  return {HalfDoubles{wide[0], wide[1]}, HalfDoubles{wide[2], wide[3]}};
#endif
}

REAXIS_INLINE Floats to_floats(Floats v) { return v; }
REAXIS_INLINE Floats to_floats(Doubles v) {
#if defined(__AVX512BW__)
  return (Floats)_mm512_inserti64x4(_mm512_castsi256_si512((__m256i)_mm512_cvtpd_ps(v.low)),
                                    (__m256i)_mm512_cvtpd_ps(v.high), 1);
#elif defined(__AVX2__)
  return _mm256_set_m128(_mm256_cvtpd_ps(v.high), _mm256_cvtpd_ps(v.low));
#else
  return __builtin_convertvector(__builtin_shufflevector(v.low, v.high, 0, 1, 2, 3), Floats);
#endif
}

REAXIS_INLINE Floats to_odd_floats(Floats v) { return v; }
REAXIS_INLINE Floats to_odd_floats(Doubles v) {
  const auto to_odd = [](HalfDoubles half) {
    const auto bits = (LongWords)half;
    return (HalfDoubles)((bits | ((bits & kBitsBelowOdd) + kBitsBelowOdd)) & ~kBitsBelowOdd);
  };
  return to_floats(Doubles{to_odd(v.low), to_odd(v.high)});
}

/// `chosen` where `mask` is set, and `other` elsewhere.
template <class V>
REAXIS_INLINE V select(Ints mask, V chosen, V other) {
  return mask ? chosen : other;
}

template <int Width, bool Signed>
REAXIS_INLINE Ints load_integers(const std::byte* from) {
#if defined(__AVX512BW__)
  if constexpr (Width == 1) {
    const auto bytes = (__m128i)load<Lane>(from);
    return (Ints)(Signed ? _mm512_cvtepi8_epi32(bytes) : _mm512_cvtepu8_epi32(bytes));
  } else {
    const auto pairs = (__m256i)load<Vector>(from);
    return (Ints)(Signed ? _mm512_cvtepi16_epi32(pairs) : _mm512_cvtepu16_epi32(pairs));
  }
#elif defined(__AVX2__)
  if constexpr (Width == 1) {
    const __m128i bytes = _mm_cvtsi64_si128(load<long long>(from));
    return (Ints)(Signed ? _mm256_cvtepi8_epi32(bytes) : _mm256_cvtepu8_epi32(bytes));
  } else {
    const auto pairs = (__m128i)load<Lane>(from);
    return (Ints)(Signed ? _mm256_cvtepi16_epi32(pairs) : _mm256_cvtepu16_epi32(pairs));
  }
#else
  Lane lane;
  if constexpr (Width == 1) {
    lane = (Lane)Words{load<std::uint32_t>(from)};
    lane = zip<1, 0>(lane, lane);
  } else {
    lane = (Lane)LongWords{load<std::uint64_t>(from)};
  }
  lane = zip<2, 0>(lane, lane);
  constexpr int kSpare = 32 - 8 * Width;
  return Signed ? (Ints)lane >> kSpare : (Ints)((Words)lane >> kSpare);
#endif
}

/// Each word must fit `Width` bytes.
template <int Width>
REAXIS_INLINE void store_integers(std::byte* to, Words words) {
#if defined(__AVX512BW__)
  if constexpr (Width == 1) {
    store(to, (Lane)_mm512_cvtepi32_epi8((__m512i)words));
  } else {
    store(to, (Vector)_mm512_cvtepi32_epi16((__m512i)words));
  }
#elif defined(__AVX2__)
  const __m128i pairs =
      _mm_packus_epi32((__m128i)lane_of<0>((Vector)words), (__m128i)lane_of<1>((Vector)words));
  if constexpr (Width == 1) {
    store(to, _mm_cvtsi128_si64(_mm_packus_epi16(pairs, pairs)));
  } else {
    store(to, (Lane)pairs);
  }
#else
  using Bytes = std::uint8_t __attribute__((vector_size(kBlock)));
  using Pairs = std::uint16_t __attribute__((vector_size(2 * kBlock)));
  if constexpr (Width == 1) {
    store(to, __builtin_convertvector(words, Bytes));
  } else {
    store(to, __builtin_convertvector(words, Pairs));
  }
#endif
}

REAXIS_INLINE Floats load_float16(const std::byte* from) {
#if defined(__AVX512BW__)
  return _mm512_cvtph_ps((__m256i)load<Vector>(from));
#elif defined(__AVX2__)
  return _mm256_cvtph_ps((__m128i)load<Lane>(from));
#elif defined(__aarch64__)
  return vcvt_f32_f16(vcreate_f16(load<std::uint64_t>(from)));
#else
  const Ints bits = load_integers<2, false>(from);
  const Ints rest = bits & 0x7fff;
  const auto subnormal = (Ints)(__builtin_convertvector(rest, Floats) * 0x1p-24F);
  const Ints normal = (rest << 13) + ((127 - 15) << 23);
  const Ints special = rest << 13 | 0x7f800000 | ((rest > 0x7c00) & 0x00400000);
  const Ints result = select(rest < 0x0400, subnormal, select(rest < 0x7c00, normal, special));
  return (Floats)((Words)result | (Words)(bits & 0x8000) << 16);
#endif
}

REAXIS_INLINE void store_float16(std::byte* to, Floats v) {
#if defined(__AVX512BW__)
  store(to, (Vector)_mm512_maskz_cvtps_ph(0xffff, v, _MM_FROUND_TO_NEAREST_INT));
#elif defined(__AVX2__)
  store(to, (Lane)_mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT));
#elif defined(__aarch64__)
  store(to, vreinterpret_u16_f16(vcvt_f16_f32(v)));
#else
  const Ints rest = (Ints)v & 0x7fffffff;
  const Ints subnormal = (Ints)((Floats)rest + 0.5F) - 0x3f000000;
  const Words rebased = (Words)rest - ((127U - 15U) << 23);
  const auto normal = (Ints)((rebased + 0x0fffU + (rebased >> 13 & 1U)) >> 13);
  const Ints special = 0x7c00 | ((rest > 0x7f800000) & (0x0200 | (rest >> 13 & 0x03ff)));
  const Ints result =
      select(rest < 0x38800000, subnormal, select(rest < 0x47800000, normal, special));
  store_integers<2>(to, (Words)result | ((Words)v >> 16 & 0x8000U));
#endif
}

REAXIS_INLINE Ints is_nan(Floats v) { return ((Ints)v & 0x7fffffff) > 0x7f800000; }

REAXIS_INLINE void store_bfloat16(std::byte* to, Floats v) {
  const auto bits = (Words)v;
  store_integers<2>(
      to, select(is_nan(v), bits | 0x00400000U, bits + 0x7fffU + (bits >> 16 & 1U)) >> 16);
}

template <int Low>
REAXIS_INLINE void store_saturated(std::byte* to, Floats v) {
  const auto low = splat<Floats>(Low);
  const auto high = splat<Floats>(Low + 255);
  v = (Floats)((Ints)v & ~is_nan(v));
  v = select(v > low, v, low);
  v = select(v < high, v, high);
  store_integers<1>(to, (Words)(v + kIntegerRounder) & 0xffU);
}

/// A block of `Type` elements as `Floats` or `Doubles`.
template <Number Type, class Block>
REAXIS_INLINE Block load_block(const std::byte* from) {
  if constexpr (Type == Number::f64) {
    return {load<HalfDoubles>(from), load<HalfDoubles>(from + kRegisterBytes)};
  } else if constexpr (Type == Number::i32) {
    return to_doubles(load<Ints>(from));
  } else if constexpr (Type == Number::u32) {
    const Doubles lowered = to_doubles((Ints)(load<Words>(from) ^ 0x80000000U));
    return {lowered.low + 0x1p31, lowered.high + 0x1p31};
  } else if constexpr (std::is_same_v<Block, Doubles>) {
    return to_doubles(load_block<Type, Floats>(from));
  } else if constexpr (Type == Number::f32) {
    return load<Floats>(from);
  } else if constexpr (Type == Number::f16) {
    return load_float16(from);
  } else if constexpr (Type == Number::bf16) {
    return (Floats)((Words)load_integers<2, false>(from) << 16);
  } else {
    constexpr bool kSigned = Type == Number::i8 || Type == Number::i16;
    const Ints integers = load_integers<kWidthOf<Type>, kSigned>(from);
    return __builtin_convertvector(integers, Floats);
  }
}

template <Number Type, class Block>
REAXIS_INLINE void store_block(std::byte* to, Block v) {
  if constexpr (Type == Number::f64) {
    store(to, v.low);
    store(to + kRegisterBytes, v.high);
  } else if constexpr (Type == Number::f32) {
    store(to, to_floats(v));
  } else if constexpr (Type == Number::f16) {
    store_float16(to, to_odd_floats(v));
  } else if constexpr (Type == Number::bf16) {
    store_bfloat16(to, to_odd_floats(v));
  } else {
    store_saturated<(Type == Number::i8 ? -128 : 0)>(to, to_odd_floats(v));
  }
}

/// Reorders the pairs of a block: element `i` is taken from `a` or, counting on, from `b`.
template <class V, class Pick>
REAXIS_INLINE V shuffle_pairs(V a, V b, Pick /*pick*/) {
  constexpr int kCount = sizeof(V) / sizeof(a[0]);
  return [&]<int... I>(std::integer_sequence<int, I...>) REAXIS_INLINED {
    return __builtin_shufflevector(a, b, Pick{}(I, kCount)...);
  }
  (std::make_integer_sequence<int, kCount>{});
}

template <class Pick>
REAXIS_INLINE Doubles shuffle_pairs(Doubles a, Doubles b, Pick pick) {
  return {shuffle_pairs(a.low, b.low, pick), shuffle_pairs(a.high, b.high, pick)};
}

/// Exchanges real and imaginary parts.
template <class Block>
REAXIS_INLINE Block swap_parts(Block v) {
  return shuffle_pairs(v, v, [](int i, int /*count*/) { return i ^ 1; });
}

/// Every complex number the same.
template <class Block>
REAXIS_INLINE Block splat_parts(double real, double imag) {
  return shuffle_pairs(splat<Block>(real), splat<Block>(imag),
                       [](int i, int count) { return i + i % 2 * count; });
}

REAXIS_INLINE Floats flip_signs(Floats v, Floats signs) {
  return (Floats)((Words)v ^ (Words)signs);
}
REAXIS_INLINE Doubles flip_signs(Doubles v, Doubles signs) {
  return {(HalfDoubles)((Words)v.low ^ (Words)signs.low),
          (HalfDoubles)((Words)v.high ^ (Words)signs.high)};
}

}  // namespace
}  // namespace reaxis::cpu::REAXIS_ISA
