// Moves within the unified buffer, on pipe V. Pitches count elements, and are whole blocks.

// Before the guard, since a host's kernel_operator.h includes this file in turn.
#include "common.h"
#ifndef REAXIS_KERNELS_VECTOR_MOVES_H
#define REAXIS_KERNELS_VECTOR_MOVES_H

namespace reaxis_kernels {

/// The blocks that TransDataTo5HD takes at once.
constexpr int64_t kSide = 16;
constexpr int64_t kMostRepeats = 255;
/// The fewest rows that transpose into whole blocks.
template <class T>
constexpr int64_t kSquareRows = sizeof(T) == 1 ? 2 * kSide : kSide;

template <class T>
struct Matrix {
  LocalTensor<T> first;
  int64_t pitch;
};

/// Copies `count` rows of `length` elements, a whole number of blocks.
template <class T>
__aicore__ inline void copy_rows(const Matrix<T>& dst, const Matrix<T>& src, int64_t count,
                                 int64_t length) {
  for (int64_t row = 0; row < count; row += kMostBursts) {
    const AscendC::DataCopyParams params{static_cast<uint16_t>(lesser(count - row, kMostBursts)),
                                         static_cast<uint16_t>(length / kBlock<T>),
                                         static_cast<uint16_t>((src.pitch - length) / kBlock<T>),
                                         static_cast<uint16_t>((dst.pitch - length) / kBlock<T>)};
    AscendC::DataCopy(dst.first[row * dst.pitch], src.first[row * src.pitch], params);
  }
}

/// Transposes the square of `kSquareRows` by one block at `row` and `column`, and its repeats.
template <class T>
__aicore__ inline void transpose_squares(const Matrix<T>& dst, const Matrix<T>& src, int64_t row,
                                         int64_t column, AscendC::TransDataTo5HDParams params) {
  // A single repeat would have its strides added.
  if (params.repeatTimes == 1) params.dstRepStride = params.srcRepStride = 0;
  // Bytes go in four quarters, from half of each block to half of another.
  constexpr int kHalves = sizeof(T) == 1 ? 2 : 1;
  // 16 elements of 4 bytes make two blocks.
  constexpr int kBlocksPerRow = sizeof(T) == 4 ? 2 : 1;
  LocalTensor<T> to[kSide];
  LocalTensor<T> from[kSide];
  for (int quarter = 0; quarter < kHalves * kHalves; ++quarter) {
    params.dstHighHalf = quarter / kHalves == 1;
    params.srcHighHalf = quarter % kHalves == 1;
    const int64_t src_row = row + (params.dstHighHalf ? kSide : 0);
    const int64_t dst_row = column + (params.srcHighHalf ? kSide : 0);
    for (int i = 0; i < kSide; ++i) {
      from[i] = src.first[(src_row + i) * src.pitch + column];
      to[i] = dst.first[(dst_row + i / kBlocksPerRow) * dst.pitch + row +
                        i % kBlocksPerRow * kBlock<T>];
    }
    AscendC::TransDataTo5HD<T>(to, from, params);
  }
}

/// Transposes `rows` by `columns`, both rounded up to whole squares, which must have room.
template <class T>
__aicore__ inline void transpose_matrix(const Matrix<T>& dst, const Matrix<T>& src, int64_t rows,
                                        int64_t columns) {
  const int64_t down = ceil_div(rows, kSquareRows<T>);
  const int64_t across = ceil_div(columns, kBlock<T>);
  // The repeats run along the longer side.
  const bool repeats_across = across >= down;
  const int64_t src_step = repeats_across ? kBlock<T> : kSquareRows<T> * src.pitch;
  const int64_t dst_step = repeats_across ? kBlock<T> * dst.pitch : kSquareRows<T>;
  const int64_t length = repeats_across ? across : down;
  for (int64_t line = 0; line < lesser(down, across); ++line) {
    for (int64_t square = 0; square < length; square += kMostRepeats) {
      transpose_squares(dst, src, (repeats_across ? line : square) * kSquareRows<T>,
                        (repeats_across ? square : line) * kBlock<T>,
                        {false, false, static_cast<uint8_t>(lesser(length - square, kMostRepeats)),
                         static_cast<uint16_t>(dst_step / kBlock<T>),
                         static_cast<uint16_t>(src_step / kBlock<T>)});
    }
  }
}

}  // namespace reaxis_kernels

#endif
