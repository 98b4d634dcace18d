// Copies of many rows between global memory and the unified buffer, in as few calls as will do.
#pragma once

#include "common.h"

namespace reaxis_kernels {

/// Rows that are contiguous in global memory and start on blocks of the buffer, in nested loops.
/// All sizes count elements.
class Bursts {
 public:
  /// With `has_loop_mode`, as on the Ascend 950, two loops more go into each call.
  __aicore__ Bursts(int64_t offset, int64_t length, bool has_loop_mode = false)
      : offset_(offset), length_(length), has_loop_mode_(has_loop_mode) {}

  /// Adds a loop round the others, or lengthens what it continues.
  __aicore__ void repeat(int64_t count, int64_t global_stride, int64_t local_stride) {
    if (count == 1) return;
    const Loop inner = depth_ > 0 ? loops_[depth_ - 1] : Loop{length_, 1, 1};
    if (global_stride != inner.count * inner.global_stride ||
        local_stride != inner.count * inner.local_stride) {
      loops_[depth_++] = {count, global_stride, local_stride};
    } else {
      (depth_ > 0 ? loops_[depth_ - 1].count : length_) *= count;
    }
  }

  template <class T>
  __aicore__ void load(const LocalTensor<T>& local, const GlobalTensor<T>& global) const {
    Bursts(*this).copy<true>(local, global);
  }
  template <class T>
  __aicore__ void store(const GlobalTensor<T>& global, const LocalTensor<T>& local) const {
    Bursts(*this).copy<false>(local, global);
  }

 private:
  /// What the 910B's parameters hold.
  static constexpr int64_t kLongestGap = 0xffffffff;

  struct Loop {
    int64_t count = 1;
    int64_t global_stride = 0;
    int64_t local_stride = 0;
  };

  /// Removes the longest loop whose step in global memory is in this range, if there is one.
  __aicore__ Loop take_longest(int64_t least_stride, int64_t most_stride) {
    int best = -1;
    for (int i = 0; i < depth_; ++i) {
      const Loop& loop = loops_[i];
      if (loop.global_stride < least_stride || loop.global_stride > most_stride) continue;
      if (best < 0 || loop.count > loops_[best].count) best = i;
    }
    if (best < 0) return {};
    const Loop taken = loops_[best];
    loops_[best] = loops_[--depth_];
    return taken;
  }

  template <bool kLoads, class T>
  __aicore__ void copy(const LocalTensor<T>& local, const GlobalTensor<T>& global) {
    constexpr int64_t kWidth = sizeof(T);
    constexpr auto kType =
        kLoads ? AscendC::DataCopyMVType::OUT_TO_UB : AscendC::DataCopyMVType::UB_TO_OUT;
    const Loop bursts = take_longest(length_, length_ + kLongestGap / kWidth);
    const bool in_loop_mode = has_loop_mode_ && depth_ > 0;
    if (in_loop_mode) {
      const Loop inner = take_longest(0, kLongestGap);
      const Loop outer = take_longest(0, kLongestGap);
      AscendC::LoopModeParams params{};
      params.loop1Size = inner.count;
      params.loop2Size = outer.count;
      (kLoads ? params.loop1SrcStride : params.loop1DstStride) = inner.global_stride * kWidth;
      (kLoads ? params.loop2SrcStride : params.loop2DstStride) = outer.global_stride * kWidth;
      (kLoads ? params.loop1DstStride : params.loop1SrcStride) = inner.local_stride * kWidth;
      (kLoads ? params.loop2DstStride : params.loop2SrcStride) = outer.local_stride * kWidth;
      AscendC::SetLoopModePara(params, kType);
    }
    int64_t turns = 1;
    for (int i = 0; i < depth_; ++i) turns *= loops_[i].count;
    for (int64_t turn = 0; turn < turns; ++turn) {
      int64_t global_offset = offset_;
      int64_t local_offset = 0;
      for (int64_t i = 0, rest = turn; i < depth_; rest /= loops_[i++].count) {
        global_offset += rest % loops_[i].count * loops_[i].global_stride;
        local_offset += rest % loops_[i].count * loops_[i].local_stride;
      }
      copy_bursts<kLoads>(local[local_offset], global[global_offset], bursts);
    }
    if (in_loop_mode) AscendC::ResetLoopModePara(kType);
  }

  template <bool kLoads, class T>
  __aicore__ void copy_bursts(const LocalTensor<T>& local, const GlobalTensor<T>& global,
                              const Loop& loop) const {
    const uint32_t bytes = length_ * sizeof(T);
    const uint32_t global_gap = loop.count > 1 ? (loop.global_stride - length_) * sizeof(T) : 0;
    const uint32_t local_gap = loop.count > 1 ? (loop.local_stride - length_) / kBlock<T> : 0;
    for (int64_t first = 0; first < loop.count; first += kMostBursts) {
      const auto count = static_cast<uint16_t>(lesser(loop.count - first, kMostBursts));
      const LocalTensor<T> inside = local[first * loop.local_stride];
      const GlobalTensor<T> outside = global[first * loop.global_stride];
      if constexpr (kLoads) {
        AscendC::DataCopyPad(inside, outside, {count, bytes, global_gap, local_gap, 0},
                             AscendC::DataCopyPadExtParams<T>{});
      } else {
        AscendC::DataCopyPad(outside, inside, {count, bytes, local_gap, global_gap, 0});
      }
    }
  }

  int64_t offset_;
  int64_t length_;
  bool has_loop_mode_;
  int depth_ = 0;
  Loop loops_[kMostAxes];
};

}  // namespace reaxis_kernels
