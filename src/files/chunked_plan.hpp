// The slabs in which a stored array is permuted. Nothing here touches a file.
#pragma once

#include <vector>

#include "reaxis/files.hpp"

namespace reaxis::files {

/// A part of the array, along the source's axes.
struct Box {
  Dims corner;
  Dims extents;
};

/// The boxes that a regular grid cuts a box into. Each is stored densely after the one before it.
class Grid {
 public:
  /// The grid begins at the array's origin. `order` lists the axes from slowest to fastest.
  Grid(const Box& whole, const Dims& cell, const Dims& order);

  [[nodiscard]] Index count() const;
  [[nodiscard]] Box operator[](Index number) const;
  /// The box that holds this position.
  [[nodiscard]] Box around(const Dims& position) const;
  /// How many elements come before one of the boxes.
  [[nodiscard]] Index elements_before(const Box& box) const;

 private:
  [[nodiscard]] Index cells_along(Index axis) const;

  Box whole_;
  Dims cell_;
  Dims order_;
};

/// One of the two arrays, along the source's axes.
struct ChunkedSide {
  /// `own_axes` gives the source's axis for each of the array's.
  ChunkedSide(const StoredArray& stored, const Dims& own_axes);

  const StoredArray& array;
  Dims axes;
  Dims grain;
  /// In its file, if it has one.
  Dims strides;
  /// From slowest to fastest, in the file and in a slab alike.
  Dims order;
};

/// The strides of a dense box whose axes lie in this order.
[[nodiscard]] Dims strides_in_order(const Dims& extents, const Dims& order, Index width);

/// How many bytes of a box lie side by side in a file that holds the array in this order.
[[nodiscard]] Index run_bytes(const Dims& extents, const Dims& shape, const Dims& order,
                              Index width);

/// With two passes the first reads slabs of one shape, and the second writes slabs of the other.
struct ChunkedPlan {
  Dims read{};
  Dims written{};
  int passes = 1;
  /// Whether the budget holds two slabs on each side.
  bool overlaps = true;
  /// What is left to the reading or writing of a plain file.
  Index file_memory = kMinFileMemory;
};

[[nodiscard]] ChunkedPlan plan_chunked(const ChunkedSide& src, const ChunkedSide& dst,
                                       const FileOptions& options);

}  // namespace reaxis::files
