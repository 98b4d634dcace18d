// VCONV, VCONV_021 and TransposeV2's 021: [N, H, W] becomes [N, W, H], in squares of 16.
#pragma once

#include "pipelines.h"
#include "tiles.h"
#include "vector_moves.h"

namespace reaxis_kernels {

/// In the buffer each matrix is padded to whole squares. That padding is transposed along with it,
/// and never stored.
template <class T>
class MatrixKernel {
 public:
  __aicore__ MatrixKernel(AscendC::TPipe& pipe, const Operands<T>& operands,
                          const Permutation& permutation, int buffers, int64_t buffer_bytes)
      : shuffler_(pipe, operands, buffers, buffer_bytes), tiles_(permutation, Order::input) {}

  /// Takes a range of one axis, in tiles of `extent`.
  __aicore__ void run(int shared_axis, Share range, const int64_t (&extent)[3]) {
    tiles_.restrict_to(shared_axis, range);
    for (int axis = 0; axis < 3; ++axis) tiles_.cut(axis, extent[axis]);
    height_ = round_up(tiles_.largest_extent(1), kSquareRows<T>);
    width_ = round_up(tiles_.largest_extent(2), kBlock<T>);
    const Placement loaded{{height_ * width_, width_, 1}};
    const Placement stored{{height_ * width_, 1, height_}};
    for (int64_t number = 0, count = tiles_.count(); number < count; ++number) {
      tiles_.go_to(number);
      shuffler_.move(tiles_.bursts(Order::input, 1, loaded), *this,
                     tiles_.bursts(Order::output, 1, stored));
    }
  }

  __aicore__ void shuffle(const LocalTensor<T>& dst, const LocalTensor<T>& src) const {
    for (int64_t matrix = 0; matrix < tiles_.extent(0); ++matrix) {
      const int64_t first = matrix * height_ * width_;
      transpose_matrix<T>({dst[first], height_}, {src[first], width_}, tiles_.extent(1),
                          tiles_.extent(2));
    }
  }

 private:
  Shuffler<T> shuffler_;
  Tiles tiles_;
  int64_t height_ = 0;
  int64_t width_ = 0;
};

}  // namespace reaxis_kernels
