// What `Arithmetic` means for one element. CUDA kernels run this code, and the CPU's vector kernels
// are tested against it. It is instantiated per pair of widths; the kinds are run-time values.
#pragma once

#include <cstdint>
#include <type_traits>

#include "core/rounding.hpp"
#include "reaxis/arithmetic.hpp"

namespace reaxis {

/// Whether float32 would lose something of either side.
constexpr bool computes_in_double(DType src, DType dst) {
  const bool is_integer = src.kind == DTypeKind::signed_int || src.kind == DTypeKind::unsigned_int;
  return src == kFloat64 || dst == kFloat64 || src == kComplex128 || (is_integer && src.bits == 32);
}

/// Checked arithmetic in a form that can be a kernel's parameter.
struct Formula {
  DTypeKind src_kind = DTypeKind::opaque;
  DTypeKind dst_kind = DTypeKind::opaque;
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
  Formula(DType src, DType dst, const Arithmetic& arithmetic)
      : src_kind(src.kind),
        dst_kind(dst.kind),
        in_double(computes_in_double(src, dst)),
        scales(arithmetic.alpha != 1.0 || arithmetic.beta != 0.0 || arithmetic.channels != nullptr),
        reads_destination(arithmetic.beta != 0.0),
        conj(arithmetic.conj),
        alpha_real(arithmetic.alpha.real()),
        alpha_imag(arithmetic.alpha.imag()),
        beta_real(arithmetic.beta.real()),
        beta_imag(arithmetic.beta.imag()) {}

  /// The destination's new bits. Words are unsigned integers of the elements' widths, or any type
  /// of 16 bytes. `old` matters only if `reads_destination`; `scale` and `offset` are those of the
  /// element's channel.
  template <class DstWord, class SrcWord>
  [[nodiscard]] REAXIS_HOST_DEVICE DstWord apply(SrcWord value, DstWord old,
                                                 [[maybe_unused]] double scale = 1.0,
                                                 [[maybe_unused]] double offset = -0.0) const {
    if constexpr (sizeof(SrcWord) == 16) {
      return apply_complex<double>(value, old);
    } else {
      if constexpr (sizeof(SrcWord) == 8 && sizeof(DstWord) == 8) {
        if (src_kind == DTypeKind::complex) return apply_complex<float>(value, old);
      }
      if constexpr (sizeof(SrcWord) == sizeof(DstWord)) {
        if (!scales && src_kind == dst_kind) return value;
      }
      if constexpr (sizeof(SrcWord) == 8 || sizeof(DstWord) == 8) {
        return apply_real<double>(value, old, scale, offset);
      } else {
        if constexpr (sizeof(SrcWord) == 4) {
          if (in_double) return apply_real<double>(value, old, scale, offset);
        }
        return apply_real<float>(value, old, scale, offset);
      }
    }
  }

 private:
  template <class Real>
  struct Complex {
    Real real;
    Real imag;
  };

  template <class Real, class DstWord, class SrcWord>
  [[nodiscard]] REAXIS_HOST_DEVICE DstWord apply_real(SrcWord bits, DstWord old, double scale,
                                                      double offset) const {
    Real value = widen<Real>(bits, src_kind);
    if (scales) {
      const Real factor = static_cast<Real>(alpha_real) * static_cast<Real>(scale);
      value = value * factor + static_cast<Real>(offset);
    }
    if (reads_destination) value += static_cast<Real>(beta_real) * widen<Real>(old, dst_kind);
    return narrow<DstWord>(value, dst_kind);
  }

  // A real factor scales each part alone, so that an infinite part does not make the other NaN.
  template <class Real>
  REAXIS_HOST_DEVICE static Complex<Real> times(Complex<Real> z, double real, double imag) {
    const auto a = static_cast<Real>(real);
    const auto b = static_cast<Real>(imag);
    if (imag == 0) return {a * z.real, a * z.imag};
    return {a * z.real - b * z.imag, a * z.imag + b * z.real};
  }

  template <class Real, class Word>
  [[nodiscard]] REAXIS_HOST_DEVICE Word apply_complex(Word bits, Word old) const {
    auto value = same_bits<Complex<Real>>(bits);
    if (conj) value.imag = -value.imag;
    if (scales) value = times(value, alpha_real, alpha_imag);
    if (reads_destination) {
      const Complex<Real> kept = times(same_bits<Complex<Real>>(old), beta_real, beta_imag);
      value = {value.real + kept.real, value.imag + kept.imag};
    }
    return same_bits<Word>(value);
  }
};

}  // namespace reaxis
