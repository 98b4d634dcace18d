#pragma once

#include "cpu/planner/patch.hpp"
#include "reaxis/plan.hpp"

namespace reaxis::cpu {

/// A box, covered with tiles of patches. The last tile along an axis, and the last patch in a tile,
/// are moved back to fit, so some bytes are written twice.
class Patches {
 public:
  Patches(const PatchShape& shape, std::span<const Axis> axes, int workers = 1);

  [[nodiscard]] Index tile_count() const { return tile_count_; }
  void run(Range tiles, const std::byte* src, std::byte* dst, const Kernels& kernels) const;

  /// Adds the kernel and the tiles to a description that has the move.
  void describe(PlanInfo& info) const;

 private:
  static constexpr int kMaxPlaces = 64;

  /// The tiles along an axis.
  struct Loop {
    Axis axis;
    Index tile;
    Index count;
    int place;
  };

  void set_repeats(const Axis& axis, Index tile, Index step);
  void add_places(const Axis& axis, Index tile, Index step);

  Patch patch_;
  PerAxis<Offsets, kMaxPlaces> places_;
  PerAxis<Loop> loops_;  // fastest first
  Index tile_count_ = 1;
};

}  // namespace reaxis::cpu
