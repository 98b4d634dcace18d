// The TransposeV2 operator of the 910B, the 910_93 and Kirin. Floats move as integers of their
// size.
#include "copies.h"
#include "matrices.h"
#include "row_swap.h"

namespace reaxis_kernels {

template <class T>
__aicore__ inline void swap_last_axes(GM_ADDR x, GM_ADDR y, const TransposeV2TilingData& data) {
  const Operands<T> operands(x, y);
  AscendC::TPipe pipe;
  const Share share = even_share(data.tasksPerCore, data.tasksTail);
  const int64_t buffer_bytes = data.ub_bytes / 2 / data.doubleBuffer;
  // A single row or column is its own transpose.
  if (data.repeatH == 0) {
    const int64_t matrix = data.inputH * data.inputW;
    Relay<T> relay(pipe, operands, data.doubleBuffer, buffer_bytes);
    copy_range(relay, {share.begin * matrix, share.end * matrix}, data.tasksOnceMax * matrix);
    return;
  }
  const Permutation permutation{3, {0, 2, 1}, {data.batches, data.inputH, data.inputW}};
  const int64_t extent[3] = {data.tasksOnceMax, data.inputH, data.inputW};
  MatrixKernel<T>(pipe, operands, permutation, data.doubleBuffer, buffer_bytes)
      .run(0, share, extent);
}

template <class T>
__aicore__ inline void swap_rows(GM_ADDR x, GM_ADDR y, const TransposeV2TilingData& data,
                                 bool copy_mode) {
  const Operands<T> operands(x, y);
  AscendC::TPipe pipe;
  RowSwapKernel<T>(pipe, operands, data, copy_mode).run();
}

}  // namespace reaxis_kernels

extern "C" __global__ __aicore__ void reaxis_transpose_v2_kernel(GM_ADDR x, GM_ADDR /*perm*/,
                                                                 GM_ADDR y, GM_ADDR /*workspace*/,
                                                                 GM_ADDR tiling) {
  using namespace reaxis_kernels;
  REGISTER_TILING_DEFAULT(TransposeV2TilingData);
  GET_TILING_DATA(data, tiling);
  if (TILING_KEY_IS(20)) {
    swap_last_axes<uint16_t>(x, y, data);
  } else if (TILING_KEY_IS(40)) {
    swap_last_axes<uint32_t>(x, y, data);
  } else if (TILING_KEY_IS(120)) {
    swap_rows<uint16_t>(x, y, data, false);
  } else if (TILING_KEY_IS(140)) {
    swap_rows<uint32_t>(x, y, data, false);
  } else if (TILING_KEY_IS(121) || TILING_KEY_IS(221)) {
    swap_rows<uint16_t>(x, y, data, true);
  } else if (TILING_KEY_IS(141) || TILING_KEY_IS(241)) {
    swap_rows<uint32_t>(x, y, data, true);
  }
}
