// TENSOR_MOVE and N_LAST: the strides of the copies do all the work.
#pragma once

#include "pipelines.h"
#include "tiles.h"

namespace reaxis_kernels {

template <class T>
__aicore__ inline void copy_range(Relay<T>& relay, Share range, int64_t piece) {
  for (int64_t first = range.begin; first < range.end; first += piece) {
    const Bursts run(first, lesser(piece, range.end - first));
    relay.move(run, run);
  }
}

template <class T>
__aicore__ inline void tensor_move(AscendC::TPipe& pipe, const Operands<T>& operands,
                                   const TransposeTilingData& data) {
  Relay<T> relay(pipe, operands, 2, data.ubSize / 2);
  copy_range(relay, even_share(data.blkFactor, data.blkTailFactor), data.inUbFactor);
}

template <class T>
__aicore__ inline void n_last(AscendC::TPipe& pipe, const Operands<T>& operands,
                              const TransposeTilingData& data) {
  Relay<T> relay(pipe, operands, 2, data.ubSize / 2);
  Tiles tiles(data.permutation, Order::input, true);
  tiles.cut_from(Order::input, data.inCutIndex, data.inUbFactor);
  const Placement rows = tiles.place<T>(Order::input, 1);
  const Share share = even_share(data.blkFactor, data.blkTailFactor);
  for (int64_t number = share.begin; number < share.end; ++number) {
    tiles.go_to(number);
    relay.move(tiles.bursts(Order::input, 1, rows), tiles.bursts(Order::output, 1, rows));
  }
}

}  // namespace reaxis_kernels
