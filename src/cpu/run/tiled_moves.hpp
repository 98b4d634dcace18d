#pragma once

#include "core/executor.hpp"
#include "cpu/run/tiled_move.hpp"

namespace reaxis::cpu {

/// Runs the jobs of one problem on workers. They advance together, each by the same part of its
/// tiles, so that lines which several of them share are still in the cache.
class TiledMoves {
 public:
  TiledMoves(std::vector<Job> jobs, Setting setting, unsigned variant);

  [[nodiscard]] Index workspace_bytes() const;
  void run(const Operands& operands, std::span<std::byte> workspace) const;
  [[nodiscard]] PlanInfo info() const;

 private:
  std::vector<std::unique_ptr<const TiledMove>> tiled_moves_;
  std::size_t largest_ = 0;
  Strategy strategy_ = Strategy::copy;
  Index written_ = 0;
  int workers_ = 1;
  /// All tiles, and how many of them a worker claims at a time.
  Index steps_ = 0;
  Index grain_ = 1;
  Index scratch_bytes_ = 0;
};

}  // namespace reaxis::cpu
