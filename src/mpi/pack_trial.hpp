#pragma once

#include "reaxis/dims.hpp"
#include "runtime/trial.hpp"

namespace reaxis::mpi {

/// Decides whether packing bypasses the cache. A peer that shares our last-level cache reads a
/// chunk fastest from there; any other reads it faster from memory. Either way the wrong choice
/// measured a fifth slower, and a virtual machine hides which holds, so a long run tries both as it
/// starts.
class PackTrial {
 public:
  explicit PackTrial(Index rounds) : enabled_(rounds >= kMinRounds) {}

  /// To be called as each round begins, with the time in seconds.
  void begin_round(Index round, double now) {
    if (enabled_ && round > 0 && trial_.current() < kWays) trial_.record(now - began_);
    began_ = now;
  }

  [[nodiscard]] bool streaming() const {
    return (trial_.current() < kWays ? trial_.current() : trial_.best()) == 1;
  }

 private:
  static constexpr int kWays = 2;
  static constexpr int kRoundsEachWay = 10;
  // A shorter run would spend most of its time on the trial.
  static constexpr Index kMinRounds = Index{4} * kRoundsEachWay;

  bool enabled_;
  double began_ = 0;
  Trial<kRoundsEachWay> trial_{0};
};

}  // namespace reaxis::mpi
