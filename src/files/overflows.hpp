#pragma once

#include <cstddef>

#include "reaxis/move.hpp"

namespace reaxis::files {

/// After `problem` has run from `src` to `dst`: how many elements lay beyond the destination's
/// type, and so became infinite or NaN or, in an integer type, were clipped or NaN. Integers that
/// a float rounds count too. The parts of a complex result count one by one.
[[nodiscard]] Index count_overflows(const Problem& problem, const std::byte* src,
                                    const std::byte* dst);

}  // namespace reaxis::files
