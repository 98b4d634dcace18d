// The direct strategy: loops with no tables on the heap, no staging and no threads.
#pragma once

#include <cstddef>
#include <span>

#include "reaxis/plan.hpp"

namespace reaxis::cpu {

inline constexpr Index kMaxTinyElements = 128;

/// Whether finding a plan would cost more than this strategy loses.
constexpr bool is_tiny(Index elements, Index width) {
  constexpr Index kMaxWidth = 64;
  return elements <= kMaxTinyElements && width <= kMaxWidth;
}

/// Runs the axes of a non-empty move without padding, best a simplified one.
void move_directly(std::span<const Axis> move, Index width, const std::byte* src, std::byte* dst);

PlanInfo direct_info(const Move& move);

}  // namespace reaxis::cpu
