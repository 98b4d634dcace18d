#pragma once

#include "cuda/device/words.hpp"

namespace reaxis::cuda {

/// A block's place among the moves of a launch.
struct Assignment {
  U32 move;
  /// The block's number within its move.
  U32 block;
  bool idle;
};

/// Deals a launch's blocks to its moves in rounds, so that all moves advance at the same pace, and
/// the lines that they share are still in L2 when the next move wants them.
template <U32 kMaxMoves>
struct Schedule {
  Divisor round;
  /// Move `m` has the blocks from `first[m]` to `first[m + 1]` of each round.
  U32 first[kMaxMoves + 1];
  U32 blocks[kMaxMoves];

  /// Takes the first `moves` entries of `blocks`, and returns the size of the grid.
  U32 deal(U32 moves) {
    // About what a large GPU holds at once.
    constexpr U32 kBlocksPerRound = 1024;
    U32 total = 0;
    for (U32 m = 0; m < moves; ++m) total += blocks[m];
    const U32 rounds = moves == 1 ? 1 : (total + kBlocksPerRound - 1) / kBlocksPerRound;
    first[0] = 0;
    for (U32 m = 0; m < moves; ++m) first[m + 1] = first[m] + (blocks[m] + rounds - 1) / rounds;
    round = Divisor::of(first[moves]);
    return rounds * first[moves];
  }

  [[nodiscard]] REAXIS_KERNEL_CODE Assignment assign(U32 block) const {
    if constexpr (kMaxMoves == 1) {
      return {0, block, false};
    } else {
      const U32 within = round.take_digit(block);
      U32 move = 0;
      while (within >= first[move + 1]) ++move;
      const U32 own = block * (first[move + 1] - first[move]) + within - first[move];
      return {move, own, own >= blocks[move]};
    }
  }
};

}  // namespace reaxis::cuda
