// Copies a box of elements with no plan: two or three short tables of offsets on the stack, and the
// same producers as a plan has.
#pragma once

#include <cstddef>
#include <span>

#include "cpu/kernels/kernels.hpp"
#include "reaxis/move.hpp"

namespace reaxis::cpu {

/// The axes are those of a simplified move that is not empty, and has no padding.
void copy_box(std::span<const Axis> axes, Index width, const std::byte* src, std::byte* dst,
              const Kernels& kernels);

struct BoxCost {
  /// About how long that takes without patches, if the operands are in the second-level cache.
  Index cycles;
  /// Whether its rows or its columns evict each other, which a plan handles better.
  bool is_crowded;
};
BoxCost box_cost(std::span<const Axis> axes, Index width, const Kernels& kernels);

}  // namespace reaxis::cpu
