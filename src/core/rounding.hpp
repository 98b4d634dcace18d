// One number from its stored bits to float or double, and back with a single rounding to nearest
// even. On the host, a NaN keeps its sign and the top of its payload.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "core/host_device.hpp"
#include "reaxis/dtype.hpp"

#ifdef __CUDACC__
#include <cuda_fp16.h>
#endif

namespace reaxis {

/// `std::bit_cast`, which device code cannot call.
template <class To, class From>
REAXIS_HOST_DEVICE inline To same_bits(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

REAXIS_HOST_DEVICE inline float float16_to_float(std::uint16_t bits) {
#ifdef __CUDA_ARCH__
  return __half2float(__ushort_as_half(bits));
#else
  const std::uint32_t sign = (bits & 0x8000U) << 16;
  const std::uint32_t rest = bits & 0x7fffU;
  if (rest < 0x0400U) {
    return same_bits<float>(sign | same_bits<std::uint32_t>(static_cast<float>(rest) * 0x1p-24F));
  }
  if (rest < 0x7c00U) return same_bits<float>(sign | ((rest << 13) + ((127U - 15U) << 23)));
  return same_bits<float>(sign | rest << 13 | (rest == 0x7c00U ? 0x7f800000U : 0x7fc00000U));
#endif
}

REAXIS_HOST_DEVICE inline std::uint16_t float_to_float16(float value) {
#ifdef __CUDA_ARCH__
  return __half_as_ushort(__float2half_rn(value));
#else
  const auto bits = same_bits<std::uint32_t>(value);
  const std::uint32_t rest = bits & 0x7fffffffU;
  std::uint32_t result = 0x7c00U;
  if (rest < 0x38800000U) {
    // Below 2^-14. The last place of 0.5 is that of a subnormal, so the addition does the rounding.
    result = same_bits<std::uint32_t>(same_bits<float>(rest) + 0.5F) - 0x3f000000U;
  } else if (rest < 0x47800000U) {
    result = (rest - ((127U - 15U) << 23) + 0x0fffU + (rest >> 13 & 1U)) >> 13;
  } else if (rest > 0x7f800000U) {
    result = 0x7e00U | (rest >> 13 & 0x03ffU);
  }
  return static_cast<std::uint16_t>((bits >> 16 & 0x8000U) | result);
#endif
}

REAXIS_HOST_DEVICE inline float bfloat16_to_float(std::uint16_t bits) {
  return same_bits<float>(std::uint32_t{bits} << 16);
}

REAXIS_HOST_DEVICE inline std::uint16_t float_to_bfloat16(float value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  std::uint16_t result;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(result) : "f"(value));
  return result;
#else
  const auto bits = same_bits<std::uint32_t>(value);
  const bool is_nan = (bits & 0x7fffffffU) > 0x7f800000U;
  return static_cast<std::uint16_t>(
      (is_nan ? bits | 0x00400000U : bits + 0x7fffU + (bits >> 16 & 1U)) >> 16);
#endif
}

/// What tells the two 8-bit floats apart.
struct Float8Format {
  int fraction_bits;
  std::uint32_t bias;
  /// Codes without a sign: the first that is not finite, and that of NaN.
  std::uint32_t not_finite;
  std::uint32_t nan;
};

REAXIS_HOST_DEVICE constexpr Float8Format float8_format(DTypeKind kind) {
  return kind == DTypeKind::ieee_float ? Float8Format{2, 15, 0x7c, 0x7e}
                                       : Float8Format{3, 7, 0x7f, 0x7f};
}

REAXIS_HOST_DEVICE inline float float8_to_float(std::uint32_t bits, DTypeKind kind) {
  if (kind == DTypeKind::ieee_float) return float16_to_float(static_cast<std::uint16_t>(bits << 8));
  // As a float16 the bits mean 256 times less, subnormals included.
  const std::uint32_t rest = bits & 0x7fU;
  const std::uint32_t half = (bits & 0x80U) << 8 | (rest == 0x7fU ? 0x7e00U : rest << 7);
  return float16_to_float(static_cast<std::uint16_t>(half)) * 256.0F;
}

/// `overflow` is the code of what is too large.
REAXIS_HOST_DEVICE inline std::uint32_t float_to_float8(float value, DTypeKind kind,
                                                        std::uint32_t overflow) {
  const Float8Format format = float8_format(kind);
  const int dropped = 23 - format.fraction_bits;
  const auto bits = same_bits<std::uint32_t>(value);
  const std::uint32_t rest = bits & 0x7fffffffU;
  const std::uint32_t least_normal = (128U - format.bias) << 23;
  std::uint32_t result = format.nan;
  if (rest < least_normal) {
    // The last place of this number is that of a subnormal, so the addition does the rounding.
    const std::uint32_t rounder = least_normal + (dropped << 23);
    result = same_bits<std::uint32_t>(same_bits<float>(rest) + same_bits<float>(rounder)) - rounder;
  } else if (rest <= 0x7f800000U) {
    const std::uint32_t rebased = rest - ((127U - format.bias) << 23);
    result = (rebased + (1U << (dropped - 1)) - 1 + (rebased >> dropped & 1U)) >> dropped;
    if (result > overflow) result = overflow;
  }
  return (bits >> 24 & 0x80U) | result;
}

/// The bits of a double below its 13 leading ones: float16 has 11, and rounding needs two more.
inline constexpr std::uint64_t kBitsBelowOdd = (std::uint64_t{1} << 40) - 1;

/// Truncates to 13 bits, and sets the last if anything was lost. Rounding that to a type of 16 bits
/// or fewer gives what rounding `value` would; rounding to nearest twice does not, next to a tie.
REAXIS_HOST_DEVICE inline float round_to_odd(double value) {
  const auto bits = same_bits<std::uint64_t>(value);
  return static_cast<float>(
      same_bits<double>((bits | ((bits & kBitsBelowOdd) + kBitsBelowOdd)) & ~kBitsBelowOdd));
}
REAXIS_HOST_DEVICE inline float round_to_odd(float value) { return value; }

/// Adding this rounds a small float to an integer, whose two's complement is then the low bits.
inline constexpr float kIntegerRounder = 0x1.8p23F;

/// The nearest integer from `low` to `high`, with ties to even and 0 for NaN.
REAXIS_HOST_DEVICE inline int round_and_saturate(float value, int low, int high) {
#ifdef __CUDA_ARCH__
  return ::min(::max(__float2int_rn(value), low), high);
#else
  if (value >= static_cast<float>(high)) return high;
  if (value <= static_cast<float>(low)) return low;
  if (!(value > static_cast<float>(low))) return 0;
  return static_cast<std::int16_t>(same_bits<std::uint32_t>(value + kIntegerRounder));
#endif
}

/// The value of a common float, or an integer of up to 32 bits. `Word` is the unsigned integer of
/// its width.
template <class Real, class Word>
REAXIS_HOST_DEVICE inline Real widen(Word bits, [[maybe_unused]] DTypeKind kind) {
  if constexpr (sizeof(Word) == 8) {
    return static_cast<Real>(same_bits<double>(bits));
  } else {
    if constexpr (sizeof(Word) == 4) {
      if (kind == DTypeKind::ieee_float) return same_bits<float>(bits);
    } else if constexpr (sizeof(Word) == 2) {
      if (kind == DTypeKind::ieee_float) return float16_to_float(bits);
      if (kind == DTypeKind::brain_float) return bfloat16_to_float(bits);
    }
    return kind == DTypeKind::signed_int
               ? static_cast<Real>(static_cast<std::make_signed_t<Word>>(bits))
               : static_cast<Real>(bits);
  }
}

/// The bits of the float, or 8-bit integer, that is nearest to `value`.
template <class Word, class Real>
REAXIS_HOST_DEVICE inline Word narrow(Real value, [[maybe_unused]] DTypeKind kind) {
  if constexpr (sizeof(Word) == 1) {
    const int low = kind == DTypeKind::signed_int ? -128 : 0;
    return static_cast<Word>(round_and_saturate(round_to_odd(value), low, low + 255));
  } else if constexpr (sizeof(Word) == 2) {
    const float odd = round_to_odd(value);
    return kind == DTypeKind::ieee_float ? float_to_float16(odd) : float_to_bfloat16(odd);
  } else if constexpr (sizeof(Word) == 4) {
    return same_bits<Word>(static_cast<float>(value));
  } else {
    return same_bits<Word>(static_cast<double>(value));
  }
}

}  // namespace reaxis
