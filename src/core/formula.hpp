// What `Arithmetic` means for one element. The vector kernels, on the CPU and on a GPU, are tested
// against it, and CUDA kernels run it for the pairs of types that have no code of their own.
#pragma once

#include <cstdint>
#include <type_traits>

#include "core/any_number.hpp"
#include "core/number_kinds.hpp"
#include "reaxis/arithmetic.hpp"

namespace reaxis {

/// The pairs that have kernels of their own.
constexpr bool is_common_pair(DType src, DType dst) {
  if (src.is_swapped() || dst.is_swapped()) return false;
  if (is_common_float(src)) return is_common_float(dst) || dst == kInt8 || dst == kUInt8;
  return is_integer(src) ? src.bits <= 32 && is_common_float(dst) : is_complex(src) && src == dst;
}

constexpr AnyType any_type(DType dtype) {
  const DType part = real_part(dtype).native();
  return {{part.kind, static_cast<std::uint8_t>(part.bits)}, is_complex(dtype), dtype.is_swapped()};
}

/// Checked arithmetic in a form that can be a kernel's parameter.
struct Formula {
  AnyType src;
  AnyType dst;
  CastRule rule = CastRule::nearest;
  /// Whether a kernel for the pair may stand in for `apply_to_any`.
  bool is_common = false;
  bool in_double = false;
  /// False for a bare cast or conjugation.
  bool scales = false;
  bool reads_destination = false;
  bool conj = false;
  double alpha_real = 1;
  double alpha_imag = 0;
  double beta_real = 0;
  double beta_imag = 0;

  Formula() = default;
  Formula(DType from, DType to, const Arithmetic& arithmetic)
      : src(any_type(to.kind == DTypeKind::opaque ? to : from)),
        dst(any_type(from.kind == DTypeKind::opaque ? from : to)),
        rule(arithmetic.cast),
        is_common(is_common_pair(from, to) && rule == CastRule::nearest),
        in_double(needs_double(from) || needs_double(to)),
        scales(arithmetic.alpha != 1.0 || arithmetic.beta != 0.0 || arithmetic.channels != nullptr),
        reads_destination(arithmetic.beta != 0.0),
        conj(arithmetic.conj),
        alpha_real(arithmetic.alpha.real()),
        alpha_imag(arithmetic.alpha.imag()),
        beta_real(arithmetic.beta.real()),
        beta_imag(arithmetic.beta.imag()) {}

  /// The destination's new bits. `old` matters only if `reads_destination`; `scale` and `offset`
  /// are those of the element's channel.
  [[nodiscard]] REAXIS_HOST_DEVICE AnyBits apply_to_any(AnyBits value, AnyBits old,
                                                        double scale = 1.0,
                                                        double offset = -0.0) const {
    value = src.split(value);
    if (conj && src.is_complex) value.high ^= src.part.mask() ^ src.part.magnitude_mask();
    if (dst.part.kind == DTypeKind::boolean && src.part.kind != DTypeKind::boolean) {
      return {((value.low | value.high) & src.part.magnitude_mask()) != 0 ? 1U : 0U};
    }
    if (!scales && src.part == dst.part)
      return dst.join({value.low, dst.is_complex ? value.high : 0});
    if (!scales && src.part.is_integer() && dst.part.is_integer()) {
      return dst.join({dst.part.from_integer(value.low, src.part, rule)});
    }
    Complex<double> z{src.part.to_double(value.low, !scales && dst.part.bits < 64),
                      src.imaginary(value)};
    if (scales) {
      old = dst.split(old);
      const Complex<double> kept{dst.part.to_double(old.low, false), dst.imaginary(old)};
      z = in_double ? compute<double>(z, kept, scale, offset)
                    : compute<float>(z, kept, scale, offset);
    }
    return dst.join({dst.part.from_double(z.real, rule), dst.imaginary_bits(z.imag)});
  }

  /// The same from one complex type to itself, whose parts are `Real`.
  template <class Real, class Word>
  [[nodiscard]] REAXIS_HOST_DEVICE Word apply_complex(Word bits, Word old) const {
    auto value = same_bits<Complex<Real>>(bits);
    if (conj) value.imag = -value.imag;
    return same_bits<Word>(scales ? combined(value, same_bits<Complex<Real>>(old)) : value);
  }

 private:
  template <class Real>
  struct Complex {
    Real real;
    Real imag;
  };

  template <class Real>
  [[nodiscard]] REAXIS_HOST_DEVICE Real scaled(Real value, double scale, double offset) const {
    const Real factor = static_cast<Real>(alpha_real) * static_cast<Real>(scale);
    return value * factor + static_cast<Real>(offset);
  }

  template <class Real>
  [[nodiscard]] REAXIS_HOST_DEVICE Complex<double> compute(Complex<double> value,
                                                           Complex<double> old, double scale,
                                                           double offset) const {
    Complex<Real> z{static_cast<Real>(value.real), static_cast<Real>(value.imag)};
    const Complex<Real> kept{static_cast<Real>(old.real), static_cast<Real>(old.imag)};
    if (src.is_complex) {
      z = combined(z, kept);
    } else {
      z.real = scaled(z.real, scale, offset);
      if (reads_destination) z.real += static_cast<Real>(beta_real) * kept.real;
    }
    return {z.real, z.imag};
  }

  // A real factor scales each part alone, so that an infinite part does not make the other NaN.
  template <class Real>
  REAXIS_HOST_DEVICE static Complex<Real> times(Complex<Real> z, double real, double imag) {
    const auto a = static_cast<Real>(real);
    const auto b = static_cast<Real>(imag);
    if (imag == 0) return {a * z.real, a * z.imag};
    return {a * z.real - b * z.imag, a * z.imag + b * z.real};
  }

  template <class Real>
  [[nodiscard]] REAXIS_HOST_DEVICE Complex<Real> combined(Complex<Real> value,
                                                          Complex<Real> old) const {
    value = times(value, alpha_real, alpha_imag);
    if (!reads_destination) return value;
    const Complex<Real> kept = times(old, beta_real, beta_imag);
    return {value.real + kept.real, value.imag + kept.imag};
  }
};

}  // namespace reaxis
