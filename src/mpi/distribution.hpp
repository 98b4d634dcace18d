// Who holds which part of a global tensor. Everything here is in the axes of the source.
#pragma once

#include <vector>

#include "mpi/agreement.hpp"
#include "reaxis/mpi/redistribute.hpp"

namespace reaxis::mpi {

/// One axis dealt out to the ranks.
struct Split {
  int axis = 0;
  /// Rank r holds `bounds[r] <= position < bounds[r + 1]`.
  std::vector<Index> bounds;

  [[nodiscard]] Range of(int rank) const { return {bounds[rank], bounds[rank + 1]}; }
  /// The first of the ranks that hold most.
  [[nodiscard]] int largest_holder() const;
};

/// What one rank holds before and another after, and where that starts in each one's tensor.
struct Block {
  Dims shape;
  Dims in_sender;
  Dims in_receiver;
};

/// A `Redistribution` that has been checked, with its defaults filled in.
struct Distribution {
  Dims shape;
  Dims axes;
  Split from;
  Split to;

  Distribution() = default;
  Distribution(const Redistribution& job, int ranks);

  [[nodiscard]] Dims held(const Split& split, int rank) const;
  [[nodiscard]] Dims local_shape(int rank) const { return held(from, rank); }
  /// In the axes of the result.
  [[nodiscard]] Dims out_shape(int rank) const;
  /// Turns one value for each axis of the result into one for each axis of the source.
  [[nodiscard]] Dims in_source_axes(const Dims& values) const;
  [[nodiscard]] Block block(int sender, int receiver) const;
  [[nodiscard]] Terms terms() const;
};

}  // namespace reaxis::mpi
