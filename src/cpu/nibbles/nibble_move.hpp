#pragma once

#include <cstddef>
#include <vector>

#include "cpu/nibbles/kernels/nibble_kernels.hpp"
#include "reaxis/plan.hpp"

namespace reaxis::cpu {

/// A simplified move that separates the two elements of a byte, cut into tiles.
///
/// Its axes fall into three groups. Those that continue the source's fastest axis, and those that
/// continue the destination's, each act as one long axis of a matrix; the rest number the matrices.
/// Where both sides have the same fastest axis, tiles are stretches of rows along it.
class NibbleMove {
 public:
  NibbleMove(const Move& move, const NibbleKernels& kernels, bool streaming);

  [[nodiscard]] Index tile_count() const { return matrices_ * src_tiles_ * dst_tiles_; }
  [[nodiscard]] bool transposes() const { return transposes_; }

  /// `scratch` has `kNibbleScratchBytes` if the move transposes.
  void run_tile(Index tile, const std::byte* src, std::byte* dst, std::byte* scratch) const;

  /// All but the kernel's name, the workers and the workspace.
  [[nodiscard]] PlanInfo info() const;

 private:
  /// Axes, fastest first, seen as one.
  struct Group {
    std::vector<Axis> axes;
    /// Their places in the move.
    std::vector<int> places;
    Index extent = 1;
    Index tile = 1;

    void add(const Move& move, int place);
    /// The offsets of `count` positions from `first` on; `kNoSource` in the source's for padding.
    void offsets(Index first, Index count, Index* src_offsets, Index* dst_offsets) const;
  };

  void group_for_transpose(int src_fastest);
  void group_for_rows();

  Move move_;
  const NibbleKernels* kernels_;
  bool streaming_;
  bool transposes_ = false;
  Group along_src_;
  Group along_dst_;
  Group outer_;
  Index matrices_ = 1;
  Index src_tiles_ = 1;
  Index dst_tiles_ = 1;
};

}  // namespace reaxis::cpu
