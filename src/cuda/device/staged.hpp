// The kernel behind the rows, tiles, narrow and packed strategies, which differ in the box and the
// pattern that the planner gives it. A block takes one tile through shared memory. Global memory
// sees only 16-byte vectors along contiguous rows, whatever the element's size.
#pragma once

#include "cuda/device/schedule.hpp"
#include "cuda/device/tile_compute.hpp"
#include "cuda/device/tile_load.hpp"
#include "cuda/device/tile_rearrange.hpp"
#include "cuda/device/tile_store.hpp"

namespace reaxis::cuda {

/// Five blocks of this much fit an H100's multiprocessor, with the 1 KiB that each has on top. Most
/// tiles take less, and leave room for a sixth.
inline constexpr Index kMaxSharedBytes = Index{44} << 10;

/// With `kAligned`, the source's rows start on 16-byte boundaries. That kernel needs fewer
/// registers, so more of its blocks are resident.
template <U32 kMoves, bool kAligned, class Extra>
struct StagedKernel {
  static constexpr U32 kMaxMoves = kMoves;
  static constexpr bool kComputes = std::is_same_v<Extra, Epilogue>;
  static constexpr int kPhases = 4;
  static constexpr int kBlocksPerMultiprocessor = kAligned ? 6 : 4;

  struct Parameters {
    /// The source's first aligned vector.
    const std::byte* src;
    std::byte* dst;
    U64 safe_bytes;
    bool src_aligned;
    bool dst_aligned;
    Schedule<kMoves> schedule;
    Extra epilogue;
    TiledMove moves[kMoves];
  };

  using Block = Assignment;

  REAXIS_KERNEL_CODE static Block locate(const Parameters& all, U32 block) {
    return all.schedule.assign(block);
  }

  template <class Memory>
  REAXIS_KERNEL_CODE static void run(int phase, const Parameters& all, const Block& block,
                                     U32 thread, Memory& memory) {
    if (block.idle) return;
    const TiledMove& move = all.moves[block.move];
    if (phase == 0) {
      note_rows(move, block.block, thread, memory);
    } else if (phase == 1 && (kAligned || all.src_aligned)) {
      load_aligned_rows(move.sides[kSource], all.src, thread, memory);
    } else if (phase == 1) {
      load_unaligned_rows(move, all.src, all.safe_bytes, thread, memory);
    } else if (phase == 2) {
      rearrange(move.pattern, thread, memory);
    } else if constexpr (kComputes) {
      compute_rows(move.sides[kDestination], all.dst, all.dst_aligned, all.epilogue, thread,
                   memory);
    } else {
      store_rows(move.sides[kDestination], all.dst, all.dst_aligned, thread, memory);
    }
  }
};

}  // namespace reaxis::cuda
