#pragma once

#include <algorithm>

#include "reaxis/mpi.hpp"
#include "support/random_problems.hpp"
#include "support/reference.hpp"

namespace reaxis::test {

inline int rank_in(MPI_Comm comm = MPI_COMM_WORLD) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

inline int ranks_in(MPI_Comm comm = MPI_COMM_WORLD) {
  int ranks = 0;
  MPI_Comm_size(comm, &ranks);
  return ranks;
}

inline Move move_between(const Dims& shape, Index src_offset, const Dims& src_strides,
                         Index dst_offset, const Dims& dst_strides) {
  Move move{src_offset, dst_offset, {}};
  for (int axis = 0; axis < shape.size(); ++axis) {
    move.axes.push_back({shape[axis], src_strides[axis], dst_strides[axis]});
  }
  return move;
}

/// A tensor within a buffer of random bytes that has guard bytes at both ends.
struct Placed {
  TensorDesc tensor;
  Index offset = 0;
  Bytes bytes;

  /// Dense, or else with its axes in any order, reversed and with gaps.
  Placed(const Dims& shape, DType dtype, RandomProblems& random, bool scattered)
      : tensor(shape, dtype), offset(random.between(1, 70)) {
    Index size = tensor.dense_bytes();
    if (scattered && size > 0) {
      size = dtype.width();
      for (const Index axis : random.axes(shape.size())) {
        const Index stride = size + (random.one_in(3) ? random.between(1, 9) : 0);
        const bool reversed = random.one_in(4);
        tensor.strides[axis] = reversed ? -stride : stride;
        if (reversed) offset += stride * (shape[axis] - 1);
        size = stride * shape[axis];
      }
    }
    bytes = random_bytes(size + 140, random.between(0, 1 << 30));
  }

  [[nodiscard]] View view() { return {bytes.data() + offset, tensor}; }

  /// Copies in the elements at `from` with these strides, one by one.
  void fill(const std::byte* from, const Dims& strides) {
    run_reference({{move_between(tensor.shape, 0, strides, offset, tensor.strides)},
                   tensor.dtype,
                   tensor.dtype},
                  from, bytes.data());
  }
};

inline Dims random_shape(RandomProblems& random, int least_rank) {
  const int rank = static_cast<int>(random.between(least_rank, 4));
  Dims shape;
  for (int axis = 0; axis < rank; ++axis) {
    shape.push_back(random.one_in(40) ? 0 : random.between(1, rank <= 2 ? 60 : 9));
  }
  return shape;
}

}  // namespace reaxis::test
