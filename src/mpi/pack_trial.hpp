#pragma once

#include <algorithm>
#include <array>

#include "reaxis/dims.hpp"

namespace reaxis::mpi {

/// Decides whether packing bypasses the cache. A peer that shares our last-level cache reads a
/// chunk fastest from there; any other reads it faster from memory. Either way the wrong choice
/// measured a fifth slower, and a virtual machine hides which holds, so a long run tries both as it
/// starts.
class PackTrial {
 public:
  static constexpr Index kRoundsEachWay = 10;

  explicit PackTrial(Index rounds) : enabled_(rounds >= kMinRounds) {}

  /// To be called as each round begins, with the time in seconds.
  void begin_round(Index round, double now) {
    if (!enabled_ || round > 2 * kRoundsEachWay) return;
    if (round > 0) seconds_[streaming_ ? 1 : 0][(round - 1) % kRoundsEachWay] = now - began_;
    began_ = now;
    streaming_ = round < 2 * kRoundsEachWay ? round >= kRoundsEachWay
                                            : typical(seconds_[1]) < typical(seconds_[0]);
  }

  [[nodiscard]] bool streaming() const { return streaming_; }

 private:
  using Times = std::array<double, kRoundsEachWay>;

  // A shorter run would spend most of its time on the trial.
  static constexpr Index kMinRounds = 4 * kRoundsEachWay;

  // Below the median, since some rounds also move a part of the block that the rank keeps.
  static double typical(Times times) {
    std::sort(times.begin(), times.end());
    return times[kRoundsEachWay / 3];
  }

  bool enabled_;
  bool streaming_ = false;
  double began_ = 0;
  std::array<Times, 2> seconds_{};
};

}  // namespace reaxis::mpi
