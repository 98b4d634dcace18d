// The steps from which the rarer casts are put together. Each knows a width or two, and no pair of
// types.
#pragma once

#include <cstddef>
#include <cstdint>

#include "reaxis/dims.hpp"

namespace reaxis::cpu {

/// Two integers in two's complement, whose meaning is the step's.
struct StepTerms {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
};

/// Takes at least `kMinKernelNumbers` dense numbers to as many others, which lie apart from them.
using CastStep = void (*)(const std::byte* from, Index count, std::byte* to, StepTerms terms);

/// Widths count bytes.
struct CastSteps {
  CastStep (*swap_bytes)(Index width);
  /// To bytes of 1 where a word, or either half of one of 16 bytes, has a bit of `terms.high`.
  CastStep (*test_bits)(Index width);
  /// Integers into the range of the terms, and into a width that is no greater.
  CastStep (*clamp)(Index from, Index to, bool is_signed);
  /// Drops the high bytes, or adds copies of the sign or zeros. For complex numbers that drops the
  /// imaginary part, or adds one.
  CastStep (*resize)(Index from, Index to, bool is_signed);
  /// float32 or float64 to words whose low half is the nearest integer in the range of the terms.
  CastStep (*round)(Index width);
  /// float64 to 64-bit integers: as `round`, and as `RealType::truncated`.
  CastStep round_to_long;
  CastStep truncate;
  /// 64-bit integers to float64, as `RealType::to_double`.
  CastStep (*to_double)(bool is_signed, bool to_odd);
  /// float64 to float32, as `round_to_odd`.
  CastStep to_odd_float;
  /// To and from float32. What is too large gets the code `terms.high`.
  CastStep (*from_float8)(bool is_e5m2);
  CastStep (*to_float8)(bool is_e5m2);
};

namespace baseline {
extern const CastSteps cast_steps;
}
namespace avx2 {
extern const CastSteps cast_steps;
}
namespace avx512 {
extern const CastSteps cast_steps;
}

}  // namespace reaxis::cpu
