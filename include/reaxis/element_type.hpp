// Recognises the 16-bit floats of the compiler and of other libraries.
#pragma once

#include <limits>
#include <type_traits>

#include "reaxis/dtype.hpp"

// GCC 12 defines the macro on AArch64 too, where only its C has the type.
#if defined(__FLT16_MAX__) && !defined(__CUDACC__) && \
    (defined(__clang__) || defined(__SSE2__) || __GNUC__ >= 13)
#define REAXIS_HAS_FLOAT16
#endif

namespace reaxis::detail {

template <class T, int kDigits, int kMaxExponent>
concept Float16Class = sizeof(T) == 2 && std::numeric_limits<T>::digits
                                             == kDigits&& std::numeric_limits<T>::max_exponent
                                             == kMaxExponent;

/// `DType::of`, and the 16-bit floats that it leaves opaque.
template <class T>
constexpr DType element_type() {
  constexpr DType kDeclared = DType::of<T>();
  static_assert(kDeclared.bits == 8 * sizeof(T), "DType::of<T>() must be as wide as T");
  if (kDeclared.kind != DTypeKind::opaque) return kDeclared;
#ifdef REAXIS_HAS_FLOAT16
  if (std::is_same_v<T, _Float16>) return kFloat16;
#endif
  if (Float16Class<T, 11, 16>) return kFloat16;
  return Float16Class<T, 8, 128> ? kBFloat16 : kDeclared;
}

/// The type of a `T` that is copied to or from an `Other`. Two opaque types of one width exchange
/// their bits, as in version 0.1.
template <class T, class Other>
constexpr DType element_type_beside() {
  const bool both_opaque =
      DType::of<T>().kind == DTypeKind::opaque && DType::of<Other>().kind == DTypeKind::opaque;
  return both_opaque && element_type<T>() != element_type<Other>() ? DType::of<T>()
                                                                   : element_type<T>();
}

}  // namespace reaxis::detail
