#include "mpi/tiles.hpp"

#include <algorithm>

#include "core/integer.hpp"
#include "reaxis/files.hpp"

namespace reaxis::mpi {
namespace {

// Below this, main memory delivers well under its streaming rate.
constexpr Index kLongRunBytes = 1024;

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
  Move move;
  for (int i = 0; i < box.size(); ++i) move.axes.push_back({box[i], strides_a[i], strides_b[i]});
  return slab_shape(move, Dims::filled(box.size(), 1), budget / width,
                    ceil_div(enough_for_a, width));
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
