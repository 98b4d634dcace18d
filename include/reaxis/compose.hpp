// Problems joined end to end, so that several operations take one pass.
#pragma once

#include "reaxis/move.hpp"

namespace reaxis {

/// Cuts that do not divide each other take many moves; a composition that needs more is refused.
inline constexpr int kMaxComposedMoves = 4096;

/// The problem that has the effect of `first` and then `second`, without the tensor between them.
/// Both must address that tensor as boxes of a dense array, which they may flip and `second` may
/// repeat. Only positions in it count, so they may give it different types. Padding, and what only
/// one of the two touches, is not written; `Operation::then` writes padding too.
[[nodiscard]] REAXIS_API Problem compose(const Problem& first, const Problem& second);

/// The problem that takes each element back to where it came from. Padding is not read.
[[nodiscard]] REAXIS_API Problem invert(const Problem& problem);

}  // namespace reaxis
