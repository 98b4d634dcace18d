// Scaling, accumulating and casting, in the same pass as the move.
//
// Elements are widened to float32, or to float64 if that would lose something of either side. The
// result is rounded once, to nearest even. Integer results saturate, and NaN becomes 0.
#pragma once

#include <complex>
#include <memory>
#include <vector>

#include "reaxis/view.hpp"

namespace reaxis {

/// A scale and an offset for each position along one axis of a destination, such as the channels of
/// an image. Immutable and cheap to copy; it serves every destination of this shape, strides and
/// element type.
class REAXIS_API PerChannel {
 public:
  /// `scale` and `offset` each hold one value per position, one value for all, or none. Throws if
  /// the destination's axes interleave, since an element's place must tell its channel.
  PerChannel(const TensorDesc& dst, Index axis, const std::vector<double>& scale,
             const std::vector<double>& offset = {});

  /// What the back ends read; not part of the interface.
  struct Tables;
  [[nodiscard]] const Tables& tables() const { return *tables_; }

 private:
  std::shared_ptr<const Tables> tables_;
};

enum class CastRule : std::uint8_t {
  /// One rounding, to nearest even. Integers saturate.
  nearest,
  /// As `Tensor.to`: floats are truncated to integers, integers wrap, and floats of 16 bits or
  /// fewer are reached through float32.
  pytorch,
};

/// What happens to each element on its way out:
///
///     dst = alpha * conj?(src) * scale[channel] + offset[channel] + beta * dst
///
/// Padding counts as source elements that are zero.
struct Arithmetic {
  std::complex<double> alpha = 1.0;
  /// With 0 the destination is never read.
  std::complex<double> beta = 0.0;
  bool conj = false;
  /// Borrowed until the call returns. Only for real elements.
  const PerChannel* channels = nullptr;
  CastRule cast = CastRule::nearest;

  /// Between equal types, the bits are then moved unchanged.
  [[nodiscard]] bool is_identity() const {
    return alpha == 1.0 && beta == 0.0 && !conj && channels == nullptr;
  }
};

/// Throws unless `arithmetic` is defined from `src` elements to `dst` elements. The identity is,
/// from any numeric type to any other, and from any type to itself. Anything else needs two complex
/// types, or two real ones of which one is a float and `dst` is not bool.
REAXIS_API void check_arithmetic(DType src, DType dst, const Arithmetic& arithmetic);

}  // namespace reaxis
