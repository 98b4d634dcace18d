#pragma once

#include <cstddef>

#include "reaxis/plan.hpp"

namespace reaxis {

/// A back end's half of a plan. It is made from a simplified problem with at least one move.
class Executor {
 public:
  Executor() = default;
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  virtual ~Executor() = default;

  /// The operands do not overlap, and the arithmetic has been checked against the types.
  virtual void run(const std::byte* src, std::byte* dst, const RunOptions& options) const = 0;

  [[nodiscard]] virtual PlanInfo info() const = 0;

  /// As in `info()`, which may be slow to build.
  [[nodiscard]] virtual Index workspace_bytes() const { return info().workspace_bytes; }
};

}  // namespace reaxis
