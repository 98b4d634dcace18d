#include "ascend/tiling/schedule.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/integer.hpp"

namespace reaxis::ascend::planner {

Index Staging::bytes(const Dims& extent, Index width) const {
  Index size = width;
  for (int inner = 0; inner < order.size(); ++inner) {
    const Index axis = order[order.size() - 1 - inner];
    if (row_axes > 0 && inner >= row_axes && extent[axis] > 1) size = round_up(size, kBlockBytes);
    size *= round_up(extent[axis], multiples.empty() ? 1 : multiples[axis]);
  }
  return size;
}

Index Buffers::footprint(const Dims& extent, Index width) const {
  Index most = 0;
  for (const Staging& staging : stagings) most = std::max(most, staging.bytes(extent, width));
  return most;
}

Schedule::Schedule(const Dims& whole, const Dims& tile, const Dims& numbering)
    : shape(whole), tile_extent(tile), order(numbering) {}

void Schedule::add_region(const Dims& origin, const Dims& extent) {
  Index tiles = 1;
  for (int axis = 0; axis < shape.size(); ++axis) {
    tiles *= ceil_div(extent[axis], tile_extent[axis]);
  }
  if (tiles > 0) regions.push_back({origin, extent, tile_count});
  tile_count += tiles;
}

void Schedule::deal_tiles(std::vector<Index> bounds) {
  add_region(Dims::filled(shape.size(), 0), shape);
  core_begin = std::move(bounds);
}

void Schedule::split_axis(int axis, const std::vector<Index>& bounds) {
  Dims origin = Dims::filled(shape.size(), 0);
  Dims extent = shape;
  for (std::size_t core = 0; core + 1 < bounds.size(); ++core) {
    origin[axis] = bounds[core];
    extent[axis] = bounds[core + 1] - bounds[core];
    add_region(origin, extent);
    core_begin.push_back(tile_count);
  }
}

Tile Schedule::tile(Index number) const {
  if (number < 0 || number >= tile_count) {
    refuse("there is no tile ", number, ": the tiling has ", tile_count);
  }
  const Region& region =
      *(std::partition_point(regions.begin(), regions.end(),
                             [&](const Region& some) { return some.first_tile <= number; }) -
        1);
  const auto next_core = std::upper_bound(core_begin.begin(), core_begin.end(), number);
  Tile found{next_core - core_begin.begin() - 1, region.origin, region.extent};
  Index rest = number - region.first_tile;
  for (int i = order.size() - 1; i >= 0; --i) {
    const Index axis = order[i];
    const Index count = ceil_div(region.extent[axis], tile_extent[axis]);
    const Index start = rest % count * tile_extent[axis];
    rest /= count;
    found.origin[axis] += start;
    found.extent[axis] = std::min(tile_extent[axis], region.extent[axis] - start);
  }
  return found;
}

Index Schedule::number_at(const Dims& position) const {
  for (const Region& region : regions) {
    bool inside = position.size() == shape.size();
    Index number = 0;
    for (int i = 0; inside && i < order.size(); ++i) {
      const Index axis = order[i];
      inside = position[axis] >= region.origin[axis] &&
               position[axis] < region.origin[axis] + region.extent[axis];
      if (!inside) break;
      number = number * ceil_div(region.extent[axis], tile_extent[axis]) +
               (position[axis] - region.origin[axis]) / tile_extent[axis];
    }
    if (inside) return region.first_tile + number;
  }
  refuse("position ", position, " lies outside the tiled shape ", shape);
}

Index Schedule::elements_before(Index number) const {
  Index total = 0;
  for (std::size_t r = 0; r < regions.size(); ++r) {
    const Region& region = regions[r];
    Index slab = element_count(region.extent);
    if (number >= (r + 1 < regions.size() ? regions[r + 1].first_tile : tile_count)) {
      total += slab;
      continue;
    }
    // Narrows a slab down to the tile, one axis at a time, and counts what is left behind.
    const Tile next = tile(number);
    for (const Index axis : order) {
      const Index layer = slab / region.extent[axis];
      total += layer * (next.origin[axis] - region.origin[axis]);
      slab = layer * next.extent[axis];
    }
    break;
  }
  return total;
}

}  // namespace reaxis::ascend::planner
