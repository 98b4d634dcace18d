#pragma once

#include <cstddef>

#include "ascend/tiling/strategies.hpp"

namespace reaxis::ascend::planner {

/// Walks every core's tiles. Throws if one does not fit, or an element is written twice or never.
void verify(const Job& job, const Schedule& schedule);

/// Moves the tiles of a verified schedule between dense arrays that do not overlap.
void carry_out(const Job& job, const Schedule& schedule, const std::byte* src, std::byte* dst);

}  // namespace reaxis::ascend::planner
