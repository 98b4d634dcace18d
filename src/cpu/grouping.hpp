// Finds the moves that share cache lines, so that they can run under one tile loop.
#pragma once

#include <vector>

#include "cpu/tiling.hpp"

namespace reaxis::cpu {

/// Each move is `shared` times one of the `cells`, which hold its offsets and its other axes.
struct Group {
  Axes shared;
  std::vector<Move> cells;

  /// The contiguous bytes that one position of `shared` has, as far as its strides tell.
  [[nodiscard]] Widths run_widths(Widths elements) const;
  /// One group for each move.
  [[nodiscard]] std::vector<Group> split() const;
};

/// Every move is in one group. Unless `may_join`, each is alone.
std::vector<Group> group_moves(const std::vector<Move>& moves, Widths widths, bool may_join);

}  // namespace reaxis::cpu
