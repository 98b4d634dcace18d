#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "core/executor.hpp"
#include "runtime/trial.hpp"

namespace reaxis {

/// Seconds since some fixed moment, once the work that was started has ended.
using Clock = std::function<double()>;

double steady_seconds();

/// Whether `REAXIS_MEASURE` allows it.
bool measuring_is_on();

/// An executor whose first runs find the fastest way to do its job. A back end offers changes to
/// its estimate, one for each bit of a variant. They are tried in turn, each on top of those that
/// won. Every run does the real job once, so none is wasted, and `beta` is safe.
class Autotuner final : public Executor {
 public:
  using Compile = std::function<std::unique_ptr<Executor>(unsigned variant)>;

  Autotuner(Compile compile, int changes, Clock clock = steady_seconds);

  /// While one thread times a run, others take the best so far.
  void run(const std::byte* src, std::byte* dst, const RunOptions& options) const override;

  [[nodiscard]] PlanInfo info() const override { return best_.load()->info(); }
  /// The estimate's. A way that needs more than the caller gave uses the thread's scratch.
  [[nodiscard]] Index workspace_bytes() const override { return estimate_->workspace_bytes(); }

  [[nodiscard]] bool is_settled() const { return settled_; }
  /// Ends its use.
  std::unique_ptr<Executor> take_best() { return std::move(entrants_[trial_.best()].executor); }

 private:
  // More would be surer, but a loser then slows more calls.
  static constexpr int kRunsEach = 2;

  struct Entrant {
    unsigned variant;
    std::unique_ptr<Executor> executor;
  };

  void enter(unsigned variant, std::unique_ptr<Executor> executor) const;
  bool enter_challenger() const;
  void run_timed(const std::byte* src, std::byte* dst, const RunOptions& options) const;

  Compile compile_;
  int changes_;
  Clock clock_;
  const Executor* estimate_;
  mutable std::atomic<const Executor*> best_;
  mutable std::atomic<bool> settled_{false};

  // Whoever sets `timing_` owns the rest. Former winners stay: other threads may be running them.
  mutable std::atomic<bool> timing_{false};
  mutable std::vector<Entrant> entrants_;
  mutable Trial<kRunsEach> trial_;
  mutable int next_change_ = 0;
  // Runs that are not timed. The first often pays for page faults.
  mutable int warm_ups_ = 1;
  mutable bool streamed_ = false;
};

}  // namespace reaxis
