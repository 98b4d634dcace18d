// One number of any type, whose width and kind are both known only at run time. `Formula` makes
// every cast of these.
#pragma once

#include <cstdint>

#include "core/rounding.hpp"
#include "reaxis/arithmetic.hpp"

namespace reaxis {

/// An element's bytes, followed by zeros.
struct AnyBits {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
};

/// The bits of a 64-bit integer that a double may have no room for.
inline constexpr std::uint64_t kBitsBelowDouble = 0x7ff;

/// A real type in native byte order. Its values are given as their bits, followed by zeros.
struct RealType {
  DTypeKind kind = DTypeKind::opaque;
  std::uint8_t bits = 0;

  [[nodiscard]] REAXIS_HOST_DEVICE bool is_signed() const { return kind == DTypeKind::signed_int; }
  /// As a source, bool is 0 or 1.
  [[nodiscard]] REAXIS_HOST_DEVICE bool is_integer() const {
    return is_signed() || kind == DTypeKind::unsigned_int || kind == DTypeKind::boolean;
  }
  [[nodiscard]] REAXIS_HOST_DEVICE std::uint64_t mask() const {
    return ~std::uint64_t{0} >> (64 - bits);
  }
  /// The ends of an integer type; the least in two's complement of 64 bits.
  [[nodiscard]] REAXIS_HOST_DEVICE std::uint64_t greatest() const {
    return mask() >> int{is_signed()};
  }
  [[nodiscard]] REAXIS_HOST_DEVICE std::uint64_t least() const {
    return is_signed() ? ~greatest() : 0;
  }
  /// Without a float's sign: a value is zero if it has none of these.
  [[nodiscard]] REAXIS_HOST_DEVICE std::uint64_t magnitude_mask() const {
    return mask() >> int{!is_integer()};
  }

  [[nodiscard]] REAXIS_HOST_DEVICE std::uint64_t reversed(std::uint64_t value) const {
    value = (value & 0x00ff00ff00ff00ffU) << 8 | (value >> 8 & 0x00ff00ff00ff00ffU);
    value = (value & 0x0000ffff0000ffffU) << 16 | (value >> 16 & 0x0000ffff0000ffffU);
    return (value << 32 | value >> 32) >> (64 - bits);
  }

  /// An integer in 64 bits.
  [[nodiscard]] REAXIS_HOST_DEVICE std::uint64_t extended(std::uint64_t value) const {
    if (kind == DTypeKind::boolean) return value != 0 ? 1 : 0;
    return value > greatest() ? value | ~mask() : value;
  }

  /// Exact, but for the largest 64-bit integers. With `to_odd` those keep a trace of what they
  /// lose, as in `round_to_odd`, and can be rounded again to a narrower float.
  [[nodiscard]] REAXIS_HOST_DEVICE double to_double(std::uint64_t value, bool to_odd) const {
    if (is_integer()) {
      value = extended(value);
      const bool is_large = (is_signed() ? value + (std::uint64_t{1} << 52) : value) >> 53 != 0;
      if (to_odd && is_large) {
        value = (value | ((value & kBitsBelowDouble) + kBitsBelowDouble)) & ~kBitsBelowDouble;
      }
      return is_signed() ? static_cast<double>(static_cast<std::int64_t>(value))
                         : static_cast<double>(value);
    }
    const auto word = static_cast<std::uint32_t>(value);
    if (bits == 8) return float8_to_float(word, kind);
    if (bits == 16) return widen<float>(static_cast<std::uint16_t>(value), kind);
    return bits == 32 ? same_bits<float>(word) : same_bits<double>(value);
  }

  [[nodiscard]] REAXIS_HOST_DEVICE std::uint64_t from_double(double x, CastRule rule) const {
    if (is_integer()) return (rule == CastRule::nearest ? rounded(x) : truncated(x)) & mask();
    if (bits == 64) return same_bits<std::uint64_t>(x);
    const float y =
        bits == 32 || rule == CastRule::pytorch ? static_cast<float>(x) : round_to_odd(x);
    if (bits == 32) return same_bits<std::uint32_t>(y);
    return bits == 16 ? narrow<std::uint16_t>(y, kind)
                      : float_to_float8(y, kind, overflow_code(rule));
  }

  /// What an 8-bit float makes of too large a value. PyTorch keeps that from becoming NaN.
  [[nodiscard]] REAXIS_HOST_DEVICE std::uint32_t overflow_code(CastRule rule) const {
    const bool saturates = rule == CastRule::pytorch && kind == DTypeKind::finite_float;
    return float8_format(kind).not_finite - (saturates ? 1 : 0);
  }

  /// To an integer type from a value of the integer type `from`.
  [[nodiscard]] REAXIS_HOST_DEVICE std::uint64_t from_integer(std::uint64_t value, RealType from,
                                                              CastRule rule) const {
    value = from.extended(value);
    if (rule == CastRule::pytorch) return value & mask();
    const bool negative = from.is_signed() && value >> 63 != 0;
    if (!negative) return value < greatest() ? value : greatest();
    return is_signed() ? (value > least() ? value : least()) & mask() : 0;
  }

  /// The nearest value of an integer type, in 64 bits; 0 for NaN.
  [[nodiscard]] REAXIS_HOST_DEVICE std::uint64_t rounded(double x) const {
    if (x >= static_cast<double>(greatest())) return greatest();
    const auto low = static_cast<double>(static_cast<std::int64_t>(least()));
    if (!(x > low)) return x <= low ? least() : 0;
    // From 2^52 on, the last place of a double is 1.
    const double rounder = x < 0 ? -0x1p52 : 0x1p52;
    return truncated(x > -0x1p52 && x < 0x1p52 ? (x + rounder) - rounder : x);
  }

  /// PyTorch leaves open what 64 bits cannot hold. It gets this type's extremes, and NaN what x86
  /// gives: only the top bit.
  [[nodiscard]] REAXIS_HOST_DEVICE std::uint64_t truncated(double x) const {
    if (x > -0x1p63 && x < 0x1p63) return static_cast<std::uint64_t>(static_cast<std::int64_t>(x));
    if (x > 0) return x < 0x1p64 ? static_cast<std::uint64_t>(x) : greatest();
    return x < 0 ? least() : std::uint64_t{1} << 63;
  }

  friend REAXIS_HOST_DEVICE bool operator==(RealType a, RealType b) {
    return a.kind == b.kind && a.bits == b.bits;
  }
};

/// Any numeric type: one real number or two, in either byte order.
struct AnyType {
  RealType part;
  bool is_complex = false;
  bool is_swapped = false;

  /// The real part in `low` and any imaginary one in `high`, both in native byte order.
  [[nodiscard]] REAXIS_HOST_DEVICE AnyBits split(AnyBits stored) const {
    if (is_complex && part.bits == 32) stored = {stored.low & part.mask(), stored.low >> 32};
    return is_swapped ? AnyBits{part.reversed(stored.low), part.reversed(stored.high)} : stored;
  }

  [[nodiscard]] REAXIS_HOST_DEVICE AnyBits join(AnyBits parts) const {
    if (is_swapped) parts = {part.reversed(parts.low), part.reversed(parts.high)};
    return is_complex && part.bits == 32 ? AnyBits{parts.low | parts.high << 32} : parts;
  }

  [[nodiscard]] REAXIS_HOST_DEVICE double imaginary(AnyBits parts) const {
    if (part.bits == 64) return same_bits<double>(parts.high);
    return same_bits<float>(static_cast<std::uint32_t>(parts.high));
  }

  [[nodiscard]] REAXIS_HOST_DEVICE std::uint64_t imaginary_bits(double x) const {
    if (!is_complex) return 0;
    return part.bits == 64 ? same_bits<std::uint64_t>(x)
                           : same_bits<std::uint32_t>(static_cast<float>(x));
  }
};

}  // namespace reaxis
