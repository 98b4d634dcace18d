// SMALL_SHAPE: SIMT threads go from global memory to global memory, with no buffer to set up.
#pragma once

#include "common.h"

namespace reaxis_kernels {

constexpr uint32_t kThreads = 2048;

/// A thread moves `run` elements at a time: 1, or an unmoved last axis, which then is not among
/// the `rank` that are divided by. `Pointer` is `__gm__ T*`, or a simulator's checked one.
template <class Pointer>
__simt_vf__ LAUNCH_BOUND(kThreads) inline void move_runs(Pointer x, Pointer y,
                                                         const __gm__ DividedAxis* axes,
                                                         int32_t rank, uint32_t run,
                                                         uint32_t first_run, uint32_t begin,
                                                         uint32_t end) {
  for (uint32_t number = first_run + threadIdx.x; uint64_t{number} * run < end;
       number += blockDim.x) {
    uint32_t rest = number;
    uint32_t source = 0;
    for (int32_t j = rank - 1; j > 0; --j) {
      const uint32_t outer = AscendC::Simt::UintDiv(rest, axes[j].magic, axes[j].shift);
      source += (rest - outer * axes[j].extent) * axes[j].stride;
      rest = outer;
    }
    source += rest * axes[0].stride;
    // A core's range may start and end inside a run.
    const uint32_t target = number * run;
    for (uint32_t i = target < begin ? begin - target : 0; i < run && target + i < end; ++i) {
      y[target + i] = x[source + i];
    }
  }
}

template <class T>
__aicore__ inline void small_shape(const Operands<T>& operands, const TransposeTilingData& data,
                                   const __gm__ DividedAxis* axes) {
  const int32_t rank = data.permutation.rank;
  int64_t volume = 1;
  for (int axis = 0; axis < rank; ++axis) volume *= data.permutation.shape[axis];
  const Share range = fixed_share(data.blkFactor, volume);
  const int64_t run = data.moves_runs ? data.permutation.shape[rank - 1] : 1;
  const int64_t first_run = range.begin / run;
  const uint32_t threads = lesser(kThreads, ceil_div(range.end, run) - first_run);
  const auto x = operands.x.GetPhyAddr(0);
  asc_vf_call<move_runs<decltype(operands.x.GetPhyAddr(0))>>(
      dim3(threads), x, operands.y.GetPhyAddr(0), axes, data.moves_runs ? rank - 1 : rank,
      static_cast<uint32_t>(run), static_cast<uint32_t>(first_run),
      static_cast<uint32_t>(range.begin), static_cast<uint32_t>(range.end));
}

}  // namespace reaxis_kernels
