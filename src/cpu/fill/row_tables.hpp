// What a table of row offsets means for the kernels that read it.
#pragma once

#include <vector>

#include "cpu/kernels/kernels.hpp"

namespace reaxis::cpu {

/// About as many lines as a core has on their way to or from memory.
inline constexpr Index kRowsAtOnce = 16;

/// Whether the first `count` rows compete for a few sets of the first-level cache.
bool rows_alias(const std::vector<Index>& rows, Index count);

/// See `SheetTraits::quads`.
bool in_quads(const std::vector<Index>& rows);

}  // namespace reaxis::cpu
