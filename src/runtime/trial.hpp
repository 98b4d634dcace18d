#pragma once

#include <algorithm>
#include <array>

namespace reaxis {

/// Picks the fastest of a few candidates, numbered from 0, from the times of their runs. Each has
/// its runs in a row, because the first of them finds the cache as its predecessor left it.
template <int RunsEach>
class Trial {
 public:
  /// A candidate replaces the best so far if it saves more than the fraction `margin` of its time.
  explicit Trial(double margin) : margin_(margin) {}

  /// The candidate whose turn it is.
  [[nodiscard]] int current() const { return runs_ / RunsEach; }
  [[nodiscard]] int best() const { return best_; }

  /// Takes the time of a run of the current candidate, and returns whether that ended its turn.
  /// One that is `favoured` has the margin on its side.
  bool record(double seconds, bool favoured = false) {
    const int candidate = current();
    times_[runs_++ % RunsEach] = seconds;
    if (current() == candidate) return false;
    // Below the median: a disturbance only ever makes a run slower.
    std::ranges::sort(times_);
    const double typical = times_[RunsEach / 3];
    if (candidate == 0 || typical < best_seconds_ * (favoured ? 1 + margin_ : 1 - margin_)) {
      best_ = candidate;
      best_seconds_ = typical;
    }
    return true;
  }

 private:
  double margin_;
  int runs_ = 0;
  int best_ = 0;
  double best_seconds_ = 0;
  std::array<double, RunsEach> times_{};
};

}  // namespace reaxis
