#pragma once

#include "cpu/epilogue/epilogue.hpp"
#include "cpu/planner/tables.hpp"

namespace reaxis::cpu {

/// What one run of a plan works on. `epilogue` is null unless the job converts.
struct Operands {
  const std::byte* src;
  std::byte* dst;
  const Epilogue* epilogue;
};

/// A job, prepared for one choice: its tiles, their order and their tables.
class TiledMove {
 public:
  TiledMove(const Job& job, const Choice& choice, const Isa& isa);

  [[nodiscard]] Index tile_count() const { return tile_count_; }
  [[nodiscard]] const Choice& choice() const { return choice_; }
  /// For one worker, in whole cache lines.
  [[nodiscard]] Index scratch_bytes() const;

  /// Any tiles may run at once, each with its own scratch.
  void run(Range tiles, const Operands& operands, std::byte* scratch) const;

  /// All but the strategy, the workers and the workspace.
  [[nodiscard]] PlanInfo info() const;

 private:
  class TileLoop;

  /// The tiles along one axis.
  struct Loop {
    int axis;
    Index count;
    Offsets step;
    /// Tiles from here on have only padding.
    Index valid;
  };

  [[nodiscard]] Index find_stream_alignment() const;
  void choose_writer();
  /// Whether squares go straight to streaming stores.
  [[nodiscard]] bool joins_lines() const {
    return choice_.method == Method::squares && choice_.streaming && !choice_.buffered;
  }

  const Isa* isa_;
  Job job_;
  Choice choice_;
  Tiling tiling_;
  Tables tables_;
  std::vector<Loop> loops_;  // fastest first
  Index tile_count_ = 1;
  /// If the destination's address is a multiple of this, the producer can stream. 0 is never.
  Index stream_alignment_ = 0;
  bool long_cells_ = false;
};

}  // namespace reaxis::cpu
