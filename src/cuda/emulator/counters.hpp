#pragma once

#include "reaxis/dims.hpp"

namespace reaxis::cuda {

/// Reads, or writes, of global memory.
struct Traffic {
  /// What the threads asked for, and the part of it in 16-byte accesses.
  Index bytes = 0;
  Index vector_bytes = 0;
  /// The 32-byte sectors that each instruction of each warp touched.
  Index warp_sectors = 0;
  /// The sectors that each block touched, which is about what gets past L1.
  Index block_sectors = 0;
};

/// What the emulated kernels did, by the rules of NVIDIA's programming guide.
struct Counters {
  Index launches = 0;
  Index blocks = 0;
  Traffic reads;
  Traffic writes;
  /// The turns that shared memory took, and those among them that bank conflicts added.
  Index wavefronts = 0;
  Index bank_conflicts = 0;
};

}  // namespace reaxis::cuda
