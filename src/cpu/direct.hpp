// The direct strategy: loops with no tables on the heap, no staging and no threads.
#pragma once

#include <cstddef>

#include "reaxis/move.hpp"

namespace reaxis::cpu {

/// Whether finding a plan would cost more than this strategy loses.
constexpr bool is_tiny(Index elements, Index width) {
  constexpr Index kMaxElements = 128;
  constexpr Index kMaxWidth = 64;
  return elements <= kMaxElements && width <= kMaxWidth;
}

/// Runs a non-empty move without padding, best a simplified one.
void move_directly(const Move& move, Index width, const std::byte* src, std::byte* dst);

}  // namespace reaxis::cpu
