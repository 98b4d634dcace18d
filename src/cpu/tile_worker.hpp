#pragma once

#include "cpu/epilogue/epilogue.hpp"
#include "cpu/schedule.hpp"
#include "runtime/work_shares.hpp"

namespace reaxis::cpu {

/// One run of a schedule.
struct ScheduleRun {
  const Schedule& schedule;
  const std::byte* src;
  std::byte* dst;
  /// Null unless the schedule is a converting one.
  const Epilogue* epilogue;
};

/// Moves tiles until `shares` has none left. `scratch` is this worker's own, and starts on a line.
void work_on_tiles(const ScheduleRun& run, WorkShares& shares, int worker, std::byte* scratch);

}  // namespace reaxis::cpu
