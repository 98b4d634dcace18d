#pragma once

#include <complex>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "reaxis/dims.hpp"

// GCC 12 defines the macro on AArch64 too, where only its C has the type.
#if defined(__FLT16_MAX__) && !defined(__CUDACC__) && \
    (defined(__clang__) || defined(__SSE2__) || __GNUC__ >= 13)
#define REAXIS_HAS_FLOAT16
#endif

// CUDA's small floats have no `std::numeric_limits` to be known by.
struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;

namespace reaxis {

/// What an element's bits mean. Only arithmetic and casts look at this.
enum class DTypeKind : std::uint8_t {
  opaque,
  signed_int,
  unsigned_int,
  ieee_float,
  brain_float,
  complex,
  boolean,
  /// Without infinities, and with one NaN of each sign.
  finite_float,
  /// A flag on any of the others: the bytes of each number are in the other order.
  swapped = 0x80,
};

namespace detail {

/// The kind of a float of 16 bits or fewer, of the compiler or of another library; else opaque.
template <class T>
constexpr DTypeKind small_float_kind() {
#ifdef REAXIS_HAS_FLOAT16
  if (std::is_same_v<T, _Float16>) return DTypeKind::ieee_float;
#endif
#if defined(__BFLT16_MAX__) && !defined(__CUDACC__)
  if (std::is_same_v<T, __bf16>) return DTypeKind::brain_float;
#endif
  if (std::is_same_v<T, __half> || std::is_same_v<T, __nv_fp8_e5m2>) return DTypeKind::ieee_float;
  if (std::is_same_v<T, __nv_bfloat16>) return DTypeKind::brain_float;
  if (std::is_same_v<T, __nv_fp8_e4m3>) return DTypeKind::finite_float;
  if constexpr (std::is_class_v<T> && sizeof(T) == 2) {
    using Limits = std::numeric_limits<T>;
    if (Limits::digits == 11 && Limits::max_exponent == 16) return DTypeKind::ieee_float;
    if (Limits::digits == 8 && Limits::max_exponent == 128) return DTypeKind::brain_float;
  }
  return DTypeKind::opaque;
}

}  // namespace detail

/// An element type: any whole number of bytes, or 4 bits.
struct DType {
  DTypeKind kind = DTypeKind::opaque;
  Index bits = 8;

  /// Elements that are only ever moved: records, strings, dates.
  [[nodiscard]] static constexpr DType opaque(Index bytes) {
    Index bits = 0;
    // A negative width is refused wherever the type is used.
    return {DTypeKind::opaque, __builtin_mul_overflow(bytes, Index{8}, &bits) ? -8 : bits};
  }

  template <class T>
  [[nodiscard]] static constexpr DType of() {
    static_assert(std::is_trivially_copyable_v<T>, "elements are moved as bytes");
    constexpr Index kBits = 8 * sizeof(T);
    if constexpr (std::is_same_v<T, bool>) {
      return {DTypeKind::boolean, kBits};
    } else if constexpr (std::is_integral_v<T>) {
      return {std::is_signed_v<T> ? DTypeKind::signed_int : DTypeKind::unsigned_int, kBits};
    } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
      return {DTypeKind::ieee_float, kBits};
    } else if constexpr (std::is_same_v<T, std::complex<float>> ||
                         std::is_same_v<T, std::complex<double>>) {
      return {DTypeKind::complex, kBits};
    } else {
      return {detail::small_float_kind<T>(), kBits};
    }
  }

  /// Two elements to a byte, the first in the low nibble.
  [[nodiscard]] constexpr bool is_nibble() const { return bits == 4; }

  /// One element's size in the unit of strides and offsets: bytes, or nibbles for 4-bit types.
  [[nodiscard]] constexpr Index width() const { return is_nibble() ? 1 : bits / 8; }

  /// The same numbers in the other byte order. Single bytes and opaque elements have none.
  [[nodiscard]] constexpr DType byte_swapped() const {
    if (kind == DTypeKind::opaque || bits <= 8) return *this;
    return {static_cast<DTypeKind>(static_cast<int>(kind) ^ static_cast<int>(DTypeKind::swapped)),
            bits};
  }
  [[nodiscard]] constexpr bool is_swapped() const { return kind > DTypeKind::swapped; }
  /// The same numbers in this machine's byte order.
  [[nodiscard]] constexpr DType native() const { return is_swapped() ? byte_swapped() : *this; }

  friend constexpr bool operator==(DType, DType) = default;
};

inline constexpr DType kNibble{DTypeKind::opaque, 4};
inline constexpr DType kBool{DTypeKind::boolean, 8};
inline constexpr DType kInt8{DTypeKind::signed_int, 8};
inline constexpr DType kInt16{DTypeKind::signed_int, 16};
inline constexpr DType kInt32{DTypeKind::signed_int, 32};
inline constexpr DType kInt64{DTypeKind::signed_int, 64};
inline constexpr DType kUInt8{DTypeKind::unsigned_int, 8};
inline constexpr DType kUInt16{DTypeKind::unsigned_int, 16};
inline constexpr DType kUInt32{DTypeKind::unsigned_int, 32};
inline constexpr DType kUInt64{DTypeKind::unsigned_int, 64};
inline constexpr DType kFloat8E4M3FN{DTypeKind::finite_float, 8};
inline constexpr DType kFloat8E5M2{DTypeKind::ieee_float, 8};
inline constexpr DType kFloat16{DTypeKind::ieee_float, 16};
inline constexpr DType kBFloat16{DTypeKind::brain_float, 16};
inline constexpr DType kFloat32{DTypeKind::ieee_float, 32};
inline constexpr DType kFloat64{DTypeKind::ieee_float, 64};
inline constexpr DType kComplex64{DTypeKind::complex, 64};
inline constexpr DType kComplex128{DTypeKind::complex, 128};

/// NumPy's name, such as "float16" or ">f4"; otherwise the size, such as "12-byte".
[[nodiscard]] REAXIS_API std::string to_string(DType dtype);

/// The numeric type with this NumPy name, if it is one of the constants above in either byte order.
[[nodiscard]] REAXIS_API std::optional<DType> find_dtype(std::string_view name);

}  // namespace reaxis
