// Finds the `Patch` for a move: the small box that a few registers hold on both sides.
#pragma once

#include <optional>
#include <span>

#include "cpu/kernels/kernels.hpp"
#include "reaxis/move.hpp"

namespace reaxis::cpu {

/// What one register holds of the source or of the destination: whole axes, nearest first, and
/// part of one more.
struct RegisterRun {
  static constexpr int kMaxAxes = 6;

  int size = 0;
  std::uint8_t places[kMaxAxes];
  std::uint8_t counts[kMaxAxes];

  /// 1 for an axis that it does not have.
  [[nodiscard]] int count_along(int place) const;
};

struct PatchShape {
  Index cell;
  RegisterRun loaded;
  RegisterRun stored;
  int registers;
  /// For the whole box.
  Index cycles;

  [[nodiscard]] Index extent(int place) const {
    return std::max(loaded.count_along(place), stored.count_along(place));
  }
};

/// The cheapest, if there is any. The axes are those of a simplified move without padding.
std::optional<PatchShape> find_patch(std::span<const Axis> axes, Index width);

void describe_patch(const PatchShape& shape, std::span<const Axis> axes, Patch& patch);

}  // namespace reaxis::cpu
