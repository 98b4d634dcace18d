// One pass over a problem, as a series of pieces that each fit the buffers.
#pragma once

#include <optional>
#include <vector>

#include "files/windows.hpp"

namespace reaxis::files {

struct Piece {
  Problem problem;  // from the source's buffer to the destination's
  Windows source;
  Windows destination;
  /// For each move, where it begins in the destination's file, in bytes.
  std::vector<Index> places{};
};

/// Which sides lie in memory. Such a side has no windows, and its moves address it directly.
struct InMemory {
  bool source = false;
  bool destination = false;
};

/// Pieces are made one at a time, so that memory does not grow with the size of the file.
class Pieces {
 public:
  /// `problem` is simplified. Neither side of a piece takes more than `capacity` bytes.
  Pieces(const Problem& problem, Index capacity, InMemory in_memory = {});

  /// After the last piece there is none once, and then the series begins again.
  std::optional<Piece> next();

 private:
  [[nodiscard]] Piece frame(const Moves& slab) const;
  [[nodiscard]] bool fits(const Piece& piece) const;
  std::optional<Moves> next_slab();
  void halve(const Moves& slab);

  DType src_dtype_;
  DType dst_dtype_;
  InMemory in_memory_;
  Index capacity_;
  Index run_cost_;
  Moves whole_;  // the only slab, if there are no families
  std::vector<pipeline::Slabs> families_;
  std::size_t family_ = 0;
  Index slab_ = 0;
  std::vector<Moves> waiting_;  // parts of a slab that could not be one piece
};

}  // namespace reaxis::files
