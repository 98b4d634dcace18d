// What a tiling means for the data: which boxes there are, which core takes each, and how a box
// lies in the core's buffer. Every strategy is expressed this way, for its sizes and its picture.
#pragma once

#include <vector>

#include "reaxis/ascend/tiling.hpp"
#include "reaxis/move.hpp"

namespace reaxis::ascend::planner {

/// The unit in which the unified buffer is addressed.
inline constexpr Index kBlockBytes = 32;

/// The arrangement of a tile in a buffer.
struct Staging {
  /// The tile's axes, slowest first.
  Dims order;
  /// This many of the fastest axes form a row, and each row starts on a block.
  int row_axes = 0;
  /// If not empty, what each axis's extent is rounded up to a multiple of.
  Dims multiples{};

  [[nodiscard]] Index bytes(const Dims& extent, Index width) const;
};

struct Buffers {
  int slots = 0;
  Index bytes = 0;
  /// One for a buffer that is both loaded and stored, or two for a pair with a shuffle between.
  std::vector<Staging> stagings{};
  Index index_bytes = 0;

  /// The most that a tile needs of any one buffer.
  [[nodiscard]] Index footprint(const Dims& extent, Index width) const;
};

/// A box that is cut into tiles from its own origin on.
struct Region {
  Dims origin;
  Dims extent;
  Index first_tile = 0;
};

struct Schedule {
  /// What is cut up, and whether that is the flattened output rather than the input.
  Dims shape;
  bool flat = false;
  Dims tile_extent;
  /// The axes along which a region's tiles are numbered, slowest first.
  Dims order;
  std::vector<Region> regions;
  Index tile_count = 0;
  /// Core `c` takes the tiles from `core_begin[c]` up to `core_begin[c + 1]`.
  std::vector<Index> core_begin{0};
  Buffers buffers;

  Schedule() = default;
  Schedule(const Dims& whole, const Dims& tile, const Dims& numbering);

  /// An empty box adds nothing.
  void add_region(const Dims& origin, const Dims& extent);
  /// Makes the whole shape one region, whose tiles are dealt out at `bounds`.
  void deal_tiles(std::vector<Index> bounds);
  /// Gives each core the region between two neighbouring `bounds` on one axis.
  void split_axis(int axis, const std::vector<Index>& bounds);

  [[nodiscard]] Index cores() const { return static_cast<Index>(core_begin.size()) - 1; }
  [[nodiscard]] Tile tile(Index number) const;
  [[nodiscard]] Index number_at(const Dims& position) const;
  /// The elements of all tiles with a lower number.
  [[nodiscard]] Index elements_before(Index number) const;
};

}  // namespace reaxis::ascend::planner
