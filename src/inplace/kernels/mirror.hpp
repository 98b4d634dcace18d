#pragma once

#include <cstddef>

#include "reaxis/dims.hpp"

namespace reaxis::inplace {

/// A tile of `rows` by `columns` on or above a square's diagonal, and its mirror image.
struct MirroredTiles {
  std::byte* above = nullptr;
  std::byte* below = nullptr;
  Index rows = 0;
  Index columns = 0;
};

/// Exchanges and transposes `tiles`, and meanwhile prefetches `next`, which may be empty.
using MirrorKernel = void (*)(const MirroredTiles& tiles, const MirroredTiles& next, Index pitch);

}  // namespace reaxis::inplace

// Null unless elements have 1, 2, 4, 8 or 16 bytes.
namespace reaxis::cpu::baseline {
inplace::MirrorKernel find_mirror_kernel(Index width);
}
namespace reaxis::cpu::avx2 {
inplace::MirrorKernel find_mirror_kernel(Index width);
}
