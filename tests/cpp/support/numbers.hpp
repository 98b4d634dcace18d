#pragma once

#include <cstring>
#include <vector>

#include "core/formula.hpp"

namespace reaxis::test {

/// Every numeric type, in both byte orders.
inline std::vector<DType> all_numbers() {
  std::vector<DType> all;
  for (const DType dtype :
       {kBool, kInt8, kUInt8, kInt16, kUInt16, kInt32, kUInt32, kInt64, kUInt64, kFloat8E4M3FN,
        kFloat8E5M2, kFloat16, kBFloat16, kFloat32, kFloat64, kComplex64, kComplex128}) {
    all.push_back(dtype);
    if (dtype.bits > 8) all.push_back(dtype.byte_swapped());
  }
  return all;
}

/// Whether more than a cast is defined for the pair.
inline bool takes_arithmetic(DType src, DType dst) {
  if (is_complex(src) || is_complex(dst)) return is_complex(src) && is_complex(dst);
  return is_float(dst) || (is_float(src) && dst != kBool);
}

/// The definition, for one element. A null `from` is padding.
inline void apply_formula(DType src, DType dst, const Arithmetic& arithmetic, const std::byte* from,
                          std::byte* to, double scale = 1.0, double offset = -0.0) {
  AnyBits value;
  AnyBits result;
  if (from != nullptr) std::memcpy(static_cast<void*>(&value), from, src.width());
  std::memcpy(static_cast<void*>(&result), to, dst.width());
  result = Formula(src, dst, arithmetic).apply_to_any(value, result, scale, offset);
  std::memcpy(to, &result, dst.width());
}

/// Makes every NaN among the elements the same one: its payload is not promised.
inline void unify_nans(DType dtype, std::vector<std::byte>& elements) {
  const AnyType type = any_type(real_part(dtype));
  if (type.part.is_integer()) return;
  const std::size_t width = type.part.bits / 8;
  for (std::size_t at = 0; at + width <= elements.size(); at += width) {
    AnyBits bits;
    std::memcpy(&bits.low, &elements[at], width);
    if (__builtin_isnan(type.part.to_double(type.split(bits).low, false))) {
      std::memset(&elements[at], 0xff, width);
    }
  }
}

}  // namespace reaxis::test
