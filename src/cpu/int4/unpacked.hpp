// Any move of 4-bit elements, a tile at a time: unpack it to bytes, move those, and pack them.
#pragma once

#include "cpu/run/tiled_move.hpp"

namespace reaxis::cpu {

/// A move whose tiles are all alike.
class Unpacked {
 public:
  /// `tile` divides the move's extents, or exceeds them. A padded axis is whole in it, or has only
  /// padding.
  Unpacked(const Move& move, const std::vector<Index>& tile, int threads);

  [[nodiscard]] Index scratch_bytes() const { return workers_ * worker_bytes_; }
  void run(const std::byte* src, std::byte* dst, std::byte* scratch) const;
  [[nodiscard]] PlanInfo info() const;

 private:
  /// One side of a tile as equal runs of elements, which lie back to back once unpacked.
  struct Runs {
    std::vector<Index> starts{0};
    Index step = 1;
    Index count = 1;
  };

  static Runs lay_out(Axes& tile, Index Axis::*stride);

  const Isa* isa_ = &active_isa();
  Move move_;
  std::vector<Index> tile_;
  Index tile_count_ = 1;
  Runs reads_;
  Runs writes_;
  std::optional<TiledMove> inner_;
  Index tile_bytes_ = 0;
  Index worker_bytes_ = 0;
  int workers_ = 1;
};

/// Adds the parts that make up a simplified move, the largest first.
void unpack_in_tiles(const Move& move, const PlanOptions& options, std::vector<Unpacked>& parts);

}  // namespace reaxis::cpu
