// From one layout of a tensor to another, in one pass. The destination's padding is written as
// zeros, and the source's is never read.
#pragma once

#include <optional>

#include "reaxis/layout.hpp"
#include "reaxis/plan.hpp"
#include "reaxis/view.hpp"

namespace reaxis {

/// Blocks that do not divide each other take many moves; a conversion that needs more is refused.
inline constexpr int kMaxConversionMoves = 1024;

struct Conversion {
  Layout from;
  Layout to;
  /// The logical shape that a blocked source was made from: in the order of `to` if that is plain,
  /// and otherwise in natural order. Without it, the source's padding counts as data.
  std::optional<Dims> shape{};

  friend bool operator==(const Conversion&, const Conversion&) = default;
};

/// The tensor's shape in natural order, given the storage shape of the source.
[[nodiscard]] REAXIS_API Dims logical_shape(const Dims& src_shape, const Conversion& conversion);

/// The storage shape of the result. If `to` leaves C0 open, it is 32 bytes of `dst_dtype`.
[[nodiscard]] REAXIS_API Dims converted_shape(const Dims& src_shape, const Conversion& conversion,
                                              DType dst_dtype);

/// The conversion that takes the result back to a source of this storage shape, whose padding it
/// writes as zeros. It is also the adjoint.
[[nodiscard]] REAXIS_API Conversion inverse(const Dims& src_shape, const Conversion& conversion);

/// Checks a conversion and describes it as moves. Both tensors have their storage shapes, and any
/// strides. An open C0 is read from the last extent, and a plain `dst` stands in for a missing
/// `conversion.shape`.
[[nodiscard]] REAXIS_API Problem lower_convert(const TensorDesc& src, const TensorDesc& dst,
                                               const Conversion& conversion);

/// If the views overlap, the result is as if `src` had been copied first.
REAXIS_API void convert(const ConstView& src, const View& dst, const Conversion& conversion,
                        const Options& options = {});

inline void convert(const ConstView& src, const View& dst, const Layout& from, const Layout& to,
                    const Options& options = {}) {
  convert(src, dst, Conversion{from, to}, options);
}

}  // namespace reaxis
