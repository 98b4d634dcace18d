// TransposeV2's 102 and 0213: [B, I, J, K] becomes [B, J, I, K], and rows of K stay whole.
#pragma once

#include "pipelines.h"
#include "tiles.h"
#include "vector_moves.h"

namespace reaxis_kernels {

template <class T>
class RowSwapKernel {
 public:
  /// Outside `copy_mode` the tiles have room for I and J in multiples of 16.
  __aicore__ RowSwapKernel(AscendC::TPipe& pipe, const Operands<T>& operands,
                           const TransposeV2TilingData& data, bool copy_mode)
      : permutation_{4, {0, 2, 1, 3}, {data.batches, data.dim1Len, data.dim2Len, data.dim3Len}},
        shuffler_(pipe, operands, data.doubleBuffer, data.ub_bytes / 2 / data.doubleBuffer),
        tiles_(permutation_, copy_mode && data.subMode == 1 ? Order::output : Order::input),
        row_(data.dim3Len),
        packs_rows_(!copy_mode && data.dim3Len != data.dim3LenAlign) {
    tiles_.restrict_to(data.batches > 1 ? 0 : kI + data.subMode,
                       even_share(data.tasksPerCore, data.tailCore));
    tiles_.cut_from(Order::input, kI, data.dim1OnceMax);
    tiles_.cut(kJ, data.dim2OnceMax);
  }

  __aicore__ void run() {
    const int row_axes = packs_rows_ ? 2 : 1;
    loaded_ = tiles_.template place<T>(Order::input, row_axes);
    stored_ = tiles_.template place<T>(Order::output, row_axes);
    if (packs_rows_) stored_.stride[kJ] = round_up(stored_.stride[kJ], kSide);
    for (int64_t number = 0, count = tiles_.count(); number < count; ++number) {
      tiles_.go_to(number);
      shuffler_.move(tiles_.bursts(Order::input, row_axes, loaded_), *this,
                     tiles_.bursts(Order::output, row_axes, stored_));
    }
  }

  __aicore__ void shuffle(const LocalTensor<T>& dst, const LocalTensor<T>& src) const {
    packs_rows_ ? swap_packed_rows(dst, src) : swap_padded_rows(dst, src);
  }

 private:
  static constexpr int kI = 1;
  static constexpr int kJ = 2;

  __aicore__ void swap_padded_rows(const LocalTensor<T>& dst, const LocalTensor<T>& src) const {
    const int looped = tiles_.extent(kI) < tiles_.extent(kJ) ? kI : kJ;
    const int other = kI + kJ - looped;
    for (int64_t n = 0; n < tiles_.extent(looped); ++n) {
      copy_rows<T>({dst[n * stored_.stride[looped]], stored_.stride[other]},
                   {src[n * loaded_.stride[looped]], loaded_.stride[other]}, tiles_.extent(other),
                   round_up(row_, kBlock<T>));
    }
  }

  /// Short rows that end inside a block would each take a burst. So they come and go side by side,
  /// and change places while another axis is the fast one:
  /// [I][J K] -> [J K][I] -> [I K][J] -> [J][I K].
  __aicore__ void swap_packed_rows(const LocalTensor<T>& dst, const LocalTensor<T>& src) const {
    const int64_t i_count = tiles_.extent(kI);
    const int64_t j_count = tiles_.extent(kJ);
    const int64_t i_pitch = round_up(i_count, kSide);
    const int64_t j_pitch = round_up(j_count, kSide);
    transpose_matrix<T>({dst, i_pitch}, {src, loaded_.stride[kI]}, i_count, j_count * row_);
    for (int64_t k = 0; k < row_; ++k) {
      transpose_matrix<T>({src[k * j_pitch], row_ * j_pitch}, {dst[k * i_pitch], row_ * i_pitch},
                          j_count, i_count);
    }
    transpose_matrix<T>({dst, stored_.stride[kJ]}, {src, j_pitch}, i_count * row_, j_count);
  }

  Permutation permutation_;
  Shuffler<T> shuffler_;
  Tiles tiles_;
  int64_t row_;
  bool packs_rows_;
  Placement loaded_;
  Placement stored_;
};

}  // namespace reaxis_kernels
