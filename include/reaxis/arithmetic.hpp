#pragma once

#include <complex>

#include "reaxis/dtype.hpp"

namespace reaxis {

/// What happens to each element on its way out: `dst = alpha * conj?(src) + beta * dst`.
struct Arithmetic {
  std::complex<double> alpha = 1.0;
  /// With 0 the destination is never read.
  std::complex<double> beta = 0.0;
  bool conj = false;

  /// Between equal types, the bits are then moved unchanged.
  [[nodiscard]] bool is_identity() const { return alpha == 1.0 && beta == 0.0 && !conj; }
};

/// Throws unless `arithmetic` is defined from `src` elements to `dst` elements.
REAXIS_API void check_arithmetic(DType src, DType dst, const Arithmetic& arithmetic);

}  // namespace reaxis
