#include "mpi/tiles.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/integer.hpp"
#include "mpi/channel.hpp"
#include "reaxis/permute.hpp"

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

// The elements of a tile up to its first partly covered axis.
Index leading_elements(const Dims& tile, const Dims& box, const Dims& order) {
  Index elements = 1;
  for (const Index axis : order) {
    elements *= tile[axis];
    if (tile[axis] != box[axis]) break;
  }
  return elements;
}

}  // namespace

Dims fastest_first(const Dims& strides) {
  Dims order = reversed_axes(strides.size());
  const auto key = [&](Index axis) {
    // The stride of an axis of extent 1 may be any number, so it cannot be negated as it is.
    const auto bits = static_cast<std::uint64_t>(strides[axis]);
    return std::pair(strides[axis] < 0 ? 0 - bits : bits, -axis);
  };
  std::sort(order.begin(), order.end(), [&](Index a, Index b) { return key(a) < key(b); });
  return order;
}

Dims packed_strides(const Dims& shape, const Dims& order, Index width) {
  Dims strides = shape;
  Index stride = width;
  for (const Index axis : order) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

Index run_bytes(const Dims& tile, const Dims& strides, Index width) {
  Index run = width;
  for (const Index axis : fastest_first(strides)) {
    if (tile[axis] == 1) continue;
    if (strides[axis] != run) break;
    run *= tile[axis];
  }
  return run;
}

bool same_layout(const Dims& tile, const Dims& a, const Dims& b) {
  for (int axis = 0; axis < tile.size(); ++axis) {
    if (tile[axis] != 1 && a[axis] != b[axis]) return false;
  }
  return true;
}

Index offset_of(const Dims& index, const Dims& strides) {
  Index offset = 0;
  for (int axis = 0; axis < index.size(); ++axis) offset += index[axis] * strides[axis];
  return offset;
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
    const Index in_a = leading_elements(tile, box, order_a);
    const bool a_is_next =
        in_a * width < enough_for_a && in_a < leading_elements(tile, box, order_b);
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

Problem box_copy(const Dims& box, const Dims& src_strides, const Dims& dst_strides, DType dtype) {
  Move move;
  for (int axis = 0; axis < box.size(); ++axis) {
    move.axes.push_back({box[axis], src_strides[axis], dst_strides[axis]});
  }
  return {{move}, dtype, dtype};
}

void check_host_tensor(const TensorDesc& tensor, const char* name) {
  if (!tensor.device.is_cpu()) {
    fail(ErrorCode::unsupported, name, " is on ", tensor.device,
         ", but only host memory can move between ranks; copy it to the CPU first");
  }
  check_tensor(tensor, name);
  if (tensor.dtype.is_nibble()) {
    fail(ErrorCode::unsupported, name, " has 4-bit elements; move the bytes that hold them");
  }
  if (tensor.dtype.width() > kMaxMessageBytes) {
    fail(ErrorCode::unsupported, name, " has elements of ", tensor.dtype.width(),
         " bytes, but the limit is 2^30");
  }
}

Range span_of(const TensorDesc& tensor) {
  if (tensor.dense_bytes() == 0) return {};
  return source_bytes(box_copy(tensor.shape, tensor.strides, tensor.strides, tensor.dtype));
}

}  // namespace reaxis::mpi
