#pragma once

#include "core/function_ref.hpp"
#include "reaxis/move.hpp"

namespace reaxis::cuda {

/// Operands of zeros on a problem's GPU, and a clock for the work on its default stream.
struct TimingRig {
  const std::byte* src;
  std::byte* dst;
  /// Waits for the GPU, and returns the seconds that it has spent between the calls so far. Each
  /// call leaves L2 cold.
  FunctionRef<double()> clock;
};

void with_timing_rig(const Problem& problem, FunctionRef<void(const TimingRig&)> use);

}  // namespace reaxis::cuda
