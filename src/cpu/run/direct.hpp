// Runs a move with no plan, and without the heap.
#pragma once

#include "cpu/run/tiled_move.hpp"

namespace reaxis::cpu {

/// A wider element has no zeros to be padded from.
inline constexpr Index kMaxDirectWidth = 1024;

/// What all the moves of a problem share.
struct Transfer {
  Operands operands;
  Index src_width;
  Index dst_width;
  const Kernels& kernels;
};

/// For checked moves of whole bytes. `bytes` is as in `run_workers`.
void move_directly(std::span<const Move> moves, const Transfer& transfer, int workers = 1,
                   Index bytes = 0);

/// About how long a move takes one thread, if the operands are in the cache.
Index direct_cycles(const Move& move, Index src_width, bool converting, const Kernels& kernels);

}  // namespace reaxis::cpu
