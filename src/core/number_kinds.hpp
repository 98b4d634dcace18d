// What casts and arithmetic ask of an element type, in either byte order.
#pragma once

#include "reaxis/dtype.hpp"

namespace reaxis {

/// One of the constants of dtype.hpp that is not opaque.
constexpr bool is_number(DType dtype) {
  const Index bits = dtype.bits;
  const bool whole_word = bits == 8 || bits == 16 || bits == 32 || bits == 64;
  switch (dtype.native().kind) {
    case DTypeKind::signed_int:
    case DTypeKind::unsigned_int:
    case DTypeKind::ieee_float:
      return whole_word;
    case DTypeKind::brain_float:
      return bits == 16;
    case DTypeKind::complex:
      return bits == 64 || bits == 128;
    default:
      return dtype == kBool || dtype == kFloat8E4M3FN;
  }
}

constexpr bool is_signed_integer(DType dtype) {
  return dtype.native().kind == DTypeKind::signed_int;
}

constexpr bool is_integer(DType dtype) {
  return is_signed_integer(dtype) || dtype.native().kind == DTypeKind::unsigned_int;
}

constexpr bool is_complex(DType dtype) { return dtype.native().kind == DTypeKind::complex; }

constexpr bool is_float(DType dtype) {
  const DTypeKind kind = dtype.native().kind;
  return kind == DTypeKind::ieee_float || kind == DTypeKind::brain_float ||
         kind == DTypeKind::finite_float;
}

/// float16, bfloat16, float32 or float64, in this machine's byte order.
constexpr bool is_common_float(DType dtype) {
  return is_float(dtype) && dtype.bits > 8 && !dtype.is_swapped();
}

/// The type of each part of a complex number; any other type itself.
constexpr DType real_part(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  const DType part{DTypeKind::ieee_float, dtype.bits / 2};
  return dtype.is_swapped() ? part.byte_swapped() : part;
}

/// Whether float32 would lose something of it.
constexpr bool needs_double(DType dtype) {
  return real_part(dtype).bits >= (is_integer(dtype) ? 32 : 64);
}

}  // namespace reaxis
