#pragma once

#include <utility>

#include "reaxis/move.hpp"

namespace reaxis::cuda {

/// The size of what a kernel moves whole, on each side: 1, 2, 4, 8 or 16 bytes.
struct Units {
  Index src;
  Index dst;
};

/// The elements, or the widest words that they divide into.
[[nodiscard]] Units units_of(const Problem& problem);

/// A simplified move of `width`-byte source elements as one of units, with at least one axis.
[[nodiscard]] Move in_units(Move move, Index width, Units units);

/// Cuts a move of units across its slowest axis.
[[nodiscard]] std::pair<Move, Move> halves(const Move& move, Units units);

/// Whether the last axis is contiguous on both sides.
[[nodiscard]] inline bool keeps_last_axis(const Move& move, Units units) {
  return move.axes.back().src_stride == units.src && move.axes.back().dst_stride == units.dst;
}

}  // namespace reaxis::cuda
