#pragma once

#include "reaxis/move.hpp"
#include "reaxis/plan.hpp"

namespace reaxis {

/// `execute` for one checked move between two views. It uses `move` as scratch, and touches the
/// heap only to make a plan that this thread does not remember.
void execute_move(Move& move, const ConstView& src, const View& dst, const Options& options);

}  // namespace reaxis
