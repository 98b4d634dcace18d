#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "reaxis/mpi.hpp"

namespace reaxis::bench {

struct Settings {
  int rank = 0;
  int ranks = 1;
  int rounds = 7;
  Index scratch_bytes = 0;
  /// Only the cases whose names hold this.
  std::string only;
  bool fftw = true;
  bool huge_pages = true;
};

/// Memory for the largest case, which lasts as long as the process. Data is moved and checked as
/// 8-byte words, whatever its type.
std::span<std::uint64_t> allocate_words(Index count, const Settings& settings);

struct Contender {
  std::string name;
  std::function<void()> run;
  double seconds = 0;
};

/// Runs the contenders in turn, and keeps for each the best round of the slowest rank.
void race(std::vector<Contender>& contenders, int rounds);

/// Ends the job unless the result is right.
void require(bool right, const std::string& what);

void time_redistribute(const Settings& settings);
void time_put(const Settings& settings);

}  // namespace reaxis::bench
