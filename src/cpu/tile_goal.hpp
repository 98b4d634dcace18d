#pragma once

#include "cpu/tile_program.hpp"
#include "runtime/machine.hpp"

namespace reaxis::cpu {

/// The tile that suits these axes, this route and these caches, of at most `max_bytes`.
TileGoal goal_for(const Axes& axes, Widths widths, const Route& route, const Caches& cache,
                  Index max_bytes);

}  // namespace reaxis::cpu
