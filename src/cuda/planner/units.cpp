#include "cuda/planner/units.hpp"

#include <algorithm>

#include "core/integer.hpp"
#include "core/simplify.hpp"

namespace reaxis::cuda {
namespace {

Move tidied(Move move, Units units) {
  const bool has_source = std::none_of(move.axes.begin(), move.axes.end(),
                                       [](const Axis& axis) { return axis.valid() == 0; });
  if (!has_source) {
    // Nothing is read, so the source may as well follow the destination.
    move.src_offset = 0;
    for (Axis& axis : move.axes) {
      axis = {axis.extent, axis.dst_stride / units.dst * units.src, axis.dst_stride};
    }
  }
  simplify_in_place(move);
  if (move.axes.empty()) move.axes.push_back({1, units.src, units.dst});
  if (!has_source) move.axes[0].padding = move.axes[0].extent;
  return move;
}

}  // namespace

Units units_of(const Problem& problem) {
  return {widest_word(problem.src_dtype.width()), widest_word(problem.dst_dtype.width())};
}

Move in_units(Move move, Index width, Units units) {
  if (width != units.src) {
    // Only a move that is all padding can be too long for one more axis.
    if (move.axes.size() == kMaxMoveRank) move = tidied(move, units);
    move.axes.push_back({width / units.src, units.src, units.dst});
  }
  return tidied(move, units);
}

std::pair<Move, Move> halves(const Move& move, Units units) {
  const Index extent = move.axes[0].extent;
  // A cut at a multiple of 128 keeps the second half as aligned as the first.
  const Index middle = extent < 256 ? extent / 2 : extent / 256 * 128;
  return {tidied(restrict_axis(move, 0, {0, middle}), units),
          tidied(restrict_axis(move, 0, {middle, extent}), units)};
}

}  // namespace reaxis::cuda
