// A tiling, turned into offsets. One set of tables serves every tile: a ragged, padded or shifted
// one uses a range of each.
#pragma once

#include <array>
#include <vector>

#include "cpu/planner/shuffle_pattern.hpp"

namespace reaxis::cpu {

/// One of a tiling's two cuts, counted in units. Where the cut ends a chain of rows or columns that
/// may begin anywhere, a unit is one of those; otherwise it is a position of the axis.
struct Cut {
  int axis = -1;
  Index per_position = 1;
  Index units = 1;
  Index valid = 1;  // the others are padding
  Index per_tile = 1;
  /// The tables go on into the next tile, so that a tile's bounds can move to cache lines.
  Index in_tables = 1;
  /// If not 0, bounds may move, and a unit has this many bytes.
  Index unit_bytes = 0;
  /// Whether all rows start at the same place in a cache line.
  bool rows_alike = false;
};

enum Side : std::uint8_t { kSrc, kDst };
/// A block's range of units along each cut.
using Ranges = std::array<Range, 2>;

/// How many entries of a list a block takes: `size`, or that many for each unit along a cut.
struct Span {
  Index size = 1;
  int cut = -1;

  [[nodiscard]] Range in(const Ranges& block) const {
    return cut < 0 ? Range{0, size} : Range{block[cut].begin * size, block[cut].end * size};
  }
};

/// Where a producer puts a block: in the destination, or in a buffer.
struct Target {
  std::vector<Offsets> items;
  std::vector<Index> columns;
  Index row_step = 0;
  Index even_step = 0;
};

struct Tables {
  Tables(const Job& job, const Choice& choice, const Tiling& tiling);

  std::array<Cut, 2> cuts;
  /// Units of the source's cut in a block that goes through a buffer.
  Index strip = 1;
  /// From one block to the next, if the source's cut is in no list.
  Offsets block_step{0, 0};

  // For the producer; these leave out the padding.
  Span cell;
  Span rows;
  Span columns;
  Span items;
  std::vector<Index> src_rows;
  Index column_step = 0;
  Terms terms;
  ShufflePattern pattern{};
  /// Whether every block has padding that the producer does not write.
  bool padded = false;
  Target direct;
  Target buffered;

  // For the writer. A run is made of dense pieces, `piece_step` apart; or of one, if that is 0.
  Span run;
  Span runs;
  std::vector<Index> dst_runs;
  Index piece = 0;
  Index piece_step = 0;
  std::vector<Index> buffer_pieces;
  /// Of a buffer of source-typed elements, in bytes.
  Index pitch = 0;
  Index buffer_unit = 0;
  Index buffer_bytes = 0;

  // For prefetching: runs that cover a tile's source.
  Span fetches;
  std::vector<Index> fetch_runs;
  Range fetch;
  std::array<Index, 2> fetch_unit{};
};

}  // namespace reaxis::cpu
