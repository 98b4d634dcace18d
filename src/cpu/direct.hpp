// The direct strategy: plain loops, with no tables, no staging and no threads.
#pragma once

#include <cstddef>

#include "reaxis/move.hpp"

namespace reaxis::cpu {

/// Up to here a one-shot call runs `move_directly` without looking for a plan.
inline constexpr Index kMaxUnplannedElements = 128;
inline constexpr Index kMaxUnplannedWidth = 64;

/// Runs a simplified move of `width`-byte elements.
void move_directly(const Move& move, Index width, const std::byte* src, std::byte* dst);

}  // namespace reaxis::cpu
