#include "mpi/tiles.hpp"

#include <algorithm>

#include "core/integer.hpp"

namespace reaxis::mpi {
namespace {

// Below this, main memory delivers well under its streaming rate.
constexpr Index kLongRunBytes = 1024;

// Doubles the tile along the fastest axis that it does not yet cover, or as far as the budget goes.
bool grow(Dims& tile, const Dims& box, const Dims& order, Index max_elements) {
  for (const Index axis : order) {
    if (tile[axis] == box[axis]) continue;
    const Index room = max_elements / (element_count(tile) / tile[axis]);
    const Index extent = std::min({2 * tile[axis], box[axis], room});
    if (extent <= tile[axis]) return false;
    tile[axis] = extent;
    return true;
  }
  return false;
}

}  // namespace

Index run_bytes(const Dims& tile, const Dims& strides, Index width) {
  Index run = width;
  for (const Index axis : fastest_first(strides)) {
    if (tile[axis] == 1) continue;
    if (strides[axis] != run) break;
    run *= tile[axis];
  }
  return run;
}

Dims leading_tile(const Dims& box, const Dims& order, Index width, Index budget) {
  Dims tile = box;
  Index room = std::max(budget / width, Index{1});
  for (const Index axis : order) {
    tile[axis] = std::min(box[axis], room);
    room /= tile[axis];
  }
  return tile;
}

Dims balanced_tile(const Dims& box, const Dims& strides_a, const Dims& strides_b, Index width,
                   Index budget, Index enough_for_a) {
  const Dims order_a = fastest_first(strides_a);
  const Dims order_b = fastest_first(strides_b);
  Dims tile = Dims::filled(box.size(), 1);
  for (bool grew = true; grew;) {
    const Index in_a = contiguous_elements(tile, box, order_a);
    const bool a_is_next =
        in_a * width < enough_for_a && in_a < contiguous_elements(tile, box, order_b);
    grew = grow(tile, box, a_is_next ? order_a : order_b, budget / width) ||
           grow(tile, box, a_is_next ? order_b : order_a, budget / width);
  }
  return tile;
}

bool has_long_runs(const Dims& tile, const Dims& box, const Dims& strides, Index width) {
  return run_bytes(tile, strides, width) >= std::min(kLongRunBytes, run_bytes(box, strides, width));
}

TileGrid::TileGrid(const Dims& box, const Dims& tile, const Dims& order)
    : box_(box), tile_(tile), order_(order) {
  for (int axis = 0; axis < box.size(); ++axis) count_ *= ceil_div(box[axis], tile[axis]);
}

Dims TileGrid::origin(Index number) const {
  Dims index = box_;
  for (const Index axis : order_) {
    const Index tiles = ceil_div(box_[axis], tile_[axis]);
    index[axis] = number % tiles * tile_[axis];
    number /= tiles;
  }
  return index;
}

Dims TileGrid::shape_at(const Dims& origin) const {
  Dims shape = tile_;
  for (int axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = std::min(shape[axis], box_[axis] - origin[axis]);
  }
  return shape;
}

}  // namespace reaxis::mpi
