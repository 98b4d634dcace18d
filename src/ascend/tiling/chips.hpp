#pragma once

#include "reaxis/ascend/tiling.hpp"
#include "reaxis/move.hpp"

namespace reaxis::ascend {

/// Returns `value`, or refuses it under its name.
Index within(Range range, Index value, const char* name);

/// As `find_chip`, with these in place of the chip's own figures.
[[nodiscard]] Chip chip_with(std::string_view name, std::optional<Index> cores,
                             std::optional<Index> ub_bytes);

}  // namespace reaxis::ascend
