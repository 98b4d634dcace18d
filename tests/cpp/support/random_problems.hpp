#pragma once

#include <initializer_list>
#include <random>

#include "reaxis/move.hpp"
#include "support/reference.hpp"

namespace reaxis::test {

/// Seeded problems that cover every kind of shape, stride and width.
class RandomProblems {
 public:
  explicit RandomProblems(std::uint64_t seed) : random_(seed) {}

  /// From `low` to `high`, both included.
  Index between(Index low, Index high);
  bool one_in(Index n) { return between(1, n) == 1; }
  Index pick(std::initializer_list<Index> choices);

  Index width();
  Dims shape(Index max_elements);
  Dims axes(int rank);
  Placement placement();

  /// A dense permutation.
  Problem dense(Index max_bytes);
  /// With gaps, reversed and broadcast axes and unaligned strides, on either side.
  Problem strided(Index max_bytes);
  /// One move, with padding on one or two axes.
  Problem padded(Index max_bytes);
  /// One of the above, cut into several moves.
  Problem several_moves(Index max_bytes);
  /// Any of the above.
  Problem any(Index max_bytes);

 private:
  Dims scattered_strides(const Dims& shape, Index width, bool may_broadcast);

  std::mt19937_64 random_;
};

}  // namespace reaxis::test
