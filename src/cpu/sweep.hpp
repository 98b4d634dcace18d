#pragma once

#include "cpu/epilogue/epilogue.hpp"
#include "cpu/tables.hpp"

namespace reaxis::cpu {

/// What one run of a plan works on. `epilogue` is null unless the job converts.
struct Operands {
  const std::byte* src;
  std::byte* dst;
  const Epilogue* epilogue;
};

/// A job, prepared for one choice: its tiles, their order and their tables.
class Sweep {
 public:
  Sweep(const Job& job, const Choice& choice, const Isa& isa);

  [[nodiscard]] Index tile_count() const { return tile_count_; }
  [[nodiscard]] const Choice& choice() const { return choice_; }
  /// For one worker, in whole cache lines.
  [[nodiscard]] Index scratch_bytes() const;

  /// Any tiles may run at once, each with its own scratch.
  void run(Range tiles, const Operands& operands, std::byte* scratch) const;

  /// All but the strategy, the workers and the workspace.
  [[nodiscard]] PlanInfo info() const;

 private:
  class Walker;

  /// The tiles along one axis.
  struct Loop {
    int axis;
    Index count;
    Offsets step;
    /// Tiles from here on have only padding.
    Index valid;
  };

  void choose_writer();

  const Isa* isa_;
  Job job_;
  Choice choice_;
  Tiling tiling_;
  Tables tables_;
  std::vector<Loop> loops_;  // fastest first
  Index tile_count_ = 1;
  /// If these bits and the destination's address are multiples of a lane, the producer streams.
  Index lane_bits_ = 1;
};

}  // namespace reaxis::cpu
