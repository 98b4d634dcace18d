#pragma once

#include <vector>

#include "cpu/planner/tile_shape.hpp"

namespace reaxis::cpu {

/// The terms of a `ShufflePattern`, window after window.
struct Terms {
  std::vector<Term> list;
  Index per_window = 0;
  bool shares_loads = true;
};

/// Works out one period of a tiling for shuffles, byte by byte. Empty if a window would need more
/// than `most` terms, or if a load could leave the source.
Terms find_terms(const Tiling& tiling, Index width, Index most);

}  // namespace reaxis::cpu
