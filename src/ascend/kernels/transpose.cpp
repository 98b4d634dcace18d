// The Transpose operator of the Ascend 950.
#include "copies.h"
#include "cuts.h"
#include "gather.h"
#include "matrices.h"
#include "small_shape.h"

namespace reaxis_kernels {

template <class T>
__aicore__ inline void transpose(GM_ADDR x, GM_ADDR y, const TransposeTilingData& data,
                                 const __gm__ DividedAxis* divided) {
  const Operands<T> operands(x, y);
  AscendC::TPipe pipe;
  if (TILING_KEY_IS(10000)) {
    tensor_move(pipe, operands, data);
  } else if (TILING_KEY_IS(10001)) {
    small_shape(operands, data, divided);
  } else if (TILING_KEY_IS(10002)) {
    CutKernel<T>(pipe, operands, data, Order::output).cut_once();
  } else if (TILING_KEY_IS(10003)) {
    CutKernel<T>(pipe, operands, data, Order::input).cut_twice();
  } else if (TILING_KEY_IS(10004)) {
    n_last(pipe, operands, data);
  } else if (TILING_KEY_IS(10005)) {
    CutKernel<T>(pipe, operands, data, Order::output).big_dim();
  } else if (TILING_KEY_IS(10006)) {
    GatherKernel<T>(pipe, operands, data).run();
  } else if (TILING_KEY_IS(10007) || TILING_KEY_IS(10008)) {
    if constexpr (sizeof(T) <= 4) {
      const MatrixPasses& passes = data.passes;
      const Share range = fixed_share(passes.share, data.permutation.shape[passes.shared_axis]);
      MatrixKernel<T>(pipe, operands, data.permutation, 2, data.AvailableUbSize)
          .run(passes.shared_axis, range, passes.extent);
    }
  }
}

}  // namespace reaxis_kernels

// The order of axes is in the tiling data, and no kernel needs the workspace.
extern "C" __global__ __aicore__ void reaxis_transpose_kernel(GM_ADDR x, GM_ADDR /*perm*/,
                                                              GM_ADDR y, GM_ADDR /*workspace*/,
                                                              GM_ADDR tiling) {
  using namespace reaxis_kernels;
  REGISTER_TILING_DEFAULT(TransposeTilingData);
  GET_TILING_DATA(data, tiling);
  // Threads cannot reach the scalar pipe's copy.
  const auto* divided = reinterpret_cast<const __gm__ TransposeTilingData*>(tiling)->divided;
  if (data.element_bytes == 1) transpose<uint8_t>(x, y, data, divided);
  if (data.element_bytes == 2) transpose<uint16_t>(x, y, data, divided);
  if (data.element_bytes == 4) transpose<uint32_t>(x, y, data, divided);
  if (data.element_bytes == 8) transpose<uint64_t>(x, y, data, divided);
}
