#pragma once

#include <cstdint>

#include "core/fail.hpp"
#include "reaxis/move.hpp"

namespace reaxis {

/// No offset or size may reach this, so that sums and small multiples of them cannot overflow.
inline constexpr Index kMaxOffset = Index{1} << 60;

inline void check_dtype(DType dtype) {
  if (dtype.bits < 0 || (dtype.bits % 8 != 0 && !dtype.is_nibble())) {
    fail(ErrorCode::invalid_type, "an element must have 4 bits or a whole number of bytes, not ",
         dtype.bits, " bits");
  }
}

/// Adds the distance that an axis of at least one position spans to `reach`; false past the limit.
inline bool extend_reach(Index& reach, Index extent, Index stride) {
  Index span = 0;
  if (__builtin_mul_overflow(extent - 1, stride, &span)) return false;
  if (span <= -kMaxOffset || span >= kMaxOffset) return false;
  reach += span < 0 ? -span : span;
  return reach < kMaxOffset;
}

/// Throws unless the types, extents, padding and offsets make sense, and no move writes an element
/// twice.
void check_problem(const Problem& problem);

}  // namespace reaxis
