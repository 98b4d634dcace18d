// CUT_ONCE, CUT_TWICE and BIG_DIM: NDDMA brings a tile into the one buffer in the output's order.
#pragma once

#include "pipelines.h"
#include "tiles.h"

namespace reaxis_kernels {

constexpr uint8_t kDmaRank = 5;

/// The current tile, which has only single layers of all but the output's last `kDmaRank` axes.
struct BoxLoad {
  const Tiles& tiles;
  const Placement& placement;

  template <class T>
  __aicore__ void load(const LocalTensor<T>& local, const GlobalTensor<T>& global) const {
    AscendC::NdDmaParams<T, kDmaRank> params{};
    for (int loop = 0; loop < kDmaRank; ++loop) {
      params.loopInfo.loopSize[loop] = 1;
      if (loop >= tiles.rank()) continue;
      const int axis = tiles.axis_at(Order::output, tiles.rank() - 1 - loop);
      if (tiles.extent(axis) == 1) continue;
      params.loopInfo.loopSize[loop] = tiles.extent(axis);
      params.loopInfo.loopSrcStride[loop] = tiles.global_stride(Order::input, axis);
      params.loopInfo.loopDstStride[loop] = placement.stride[axis];
    }
    AscendC::DataCopy<T, kDmaRank>(local, global[tiles.offset(Order::input)], params);
  }
};

template <class T>
class CutKernel {
 public:
  __aicore__ CutKernel(AscendC::TPipe& pipe, const Operands<T>& operands,
                       const TransposeTilingData& data, Order numbering)
      : data_(data),
        relay_(pipe, operands, 1, data.ubSize),
        tiles_(data.permutation, numbering, true),
        share_(even_share(data.blkFactor, data.blkTailFactor)) {
    tiles_.cut_from(Order::output, data.outCutIndex, data.outUbFactor);
    AscendC::NdDmaDci();
  }

  __aicore__ void big_dim() { move_share(); }

  __aicore__ void cut_once() {
    add_input_cut();
    move_share();
  }

  /// Full tiles come first, then those with the input's tail, the output's, and both.
  __aicore__ void cut_twice() {
    add_input_cut();
    for (int tails = 0; tails < 4; ++tails) {
      restrict_to_part(data_.inCutIndex, data_.inUbFactor, tails % 2 == 1);
      restrict_to_part(tiles_.axis_at(Order::output, data_.outCutIndex), data_.outUbFactor,
                       tails / 2 == 1);
      move_share();
    }
  }

 private:
  /// The input's fast axes are in the tile wherever they lie in the output.
  __aicore__ void add_input_cut() {
    for (int position = 0; position < data_.outCutIndex; ++position) {
      const int axis = tiles_.axis_at(Order::output, position);
      if (axis == data_.inCutIndex) tiles_.cut(axis, data_.inUbFactor);
      if (axis > data_.inCutIndex) tiles_.cut(axis, data_.permutation.shape[axis]);
    }
  }

  __aicore__ void restrict_to_part(int axis, int64_t factor, bool tail) {
    const int64_t extent = data_.permutation.shape[axis];
    const int64_t body = extent - extent % factor;
    tiles_.restrict_to(axis, tail ? Share{body, extent} : Share{0, body});
  }

  /// Moves those tiles that are this core's. The next call's are numbered on from them.
  __aicore__ void move_share() {
    const int row_axes = tiles_.rank() - data_.outCutIndex;
    const Placement placement = tiles_.template place<T>(Order::output, row_axes);
    const int64_t count = tiles_.count();
    for (; share_.begin < lesser(share_.end, count); ++share_.begin) {
      tiles_.go_to(share_.begin);
      relay_.move(BoxLoad{tiles_, placement}, tiles_.bursts(Order::output, row_axes, placement));
    }
    share_ = {share_.begin - count, share_.end - count};
    if (share_.begin < 0) share_ = {0, 0};
  }

  const TransposeTilingData& data_;
  Relay<T> relay_;
  Tiles tiles_;
  Share share_;
};

}  // namespace reaxis_kernels
