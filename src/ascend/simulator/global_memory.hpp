// The memory that all cores share: its bounds, who touched each byte last, and the counts.
#pragma once

#include <span>

#include "ascend/simulator/pipes.hpp"

namespace reaxis::ascend::simulator {

/// A stamp for each byte of a range. Bytes share one for as long as all accesses are aligned.
class ByteStamps {
 public:
  explicit ByteStamps(Index bytes) : bytes_(bytes) {}

  /// Those that cover these bytes, and maybe others.
  [[nodiscard]] std::span<const Stamp> covering(Index offset, Index bytes) const;
  /// Those of just these bytes.
  [[nodiscard]] std::span<Stamp> exactly(Index offset, Index bytes);

 private:
  Index bytes_;
  int shift_ = 5;
  std::vector<Stamp> stamps_;
};

class GlobalMemory {
 public:
  GlobalMemory(Report& report, Pipes& pipes, const std::vector<GlobalRange>& ranges);

  /// Whether `bytes` from `place` on lie in its tensor, and in one of the launch's ranges.
  [[nodiscard]] bool admits(Global place, Index bytes, bool writes);

  /// For the current instruction, and bytes that were admitted last.
  [[nodiscard]] const std::byte* read(std::uintptr_t address, Index bytes);
  [[nodiscard]] std::byte* write(std::uintptr_t address, Index bytes);
  /// Counts the bursts of contiguous runs.
  void count_run(Index bytes, Index times = 1);

 private:
  struct Range {
    std::uintptr_t begin;
    Index bytes;
    bool writable;
    ByteStamps written{bytes};
    ByteStamps read{bytes};
  };

  void follow(Stamp earlier, bool writes, bool other_writes);

  Report& report_;
  Pipes& pipes_;
  std::vector<Range> ranges_;
  Range* admitted_ = nullptr;
};

}  // namespace reaxis::ascend::simulator
