// Cuts a box into tiles that suit the memory on both sides. Pure arithmetic.
#pragma once

#include <limits>

#include "core/order.hpp"

namespace reaxis::mpi {

/// The bytes of a tile that lie side by side in a tensor with these strides.
Index run_bytes(const Dims& tile, const Dims& strides, Index width);

/// As much of `box` as `budget` bytes hold, filling the axes in `order`. At least one element.
Dims leading_tile(const Dims& box, const Dims& order, Index width, Index budget);

/// A tile whose runs are about equally long in both tensors, up to `enough_for_a` bytes in the
/// first.
Dims balanced_tile(const Dims& box, const Dims& strides_a, const Dims& strides_b, Index width,
                   Index budget, Index enough_for_a = std::numeric_limits<Index>::max());

/// Whether a copy of `tile` is about as efficient, in a tensor with these strides, as one of `box`.
bool has_long_runs(const Dims& tile, const Dims& box, const Dims& strides, Index width);

/// The tiles of a box that is not empty, numbered along `order`, fastest first.
class TileGrid {
 public:
  TileGrid(const Dims& box, const Dims& tile, const Dims& order);

  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] Dims origin(Index number) const;
  /// Smaller than the tile at the far edges.
  [[nodiscard]] Dims shape_at(const Dims& origin) const;

 private:
  Dims box_;
  Dims tile_;
  Dims order_;
  Index count_ = 1;
};

}  // namespace reaxis::mpi
