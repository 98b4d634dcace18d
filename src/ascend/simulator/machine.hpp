// All that one launch simulates. Its cores take turns in the same unified buffer.
#pragma once

#include "ascend/simulator/global_memory.hpp"
#include "ascend/simulator/unified_buffer.hpp"
#include "reaxis/ascend/tiling.hpp"
#include "reaxis/move.hpp"

namespace reaxis::ascend::simulator {

/// Of one DataCopy or DataCopyPad.
inline constexpr Index kMostBursts = 4095;

/// A setting that holds for later calls, and the call that made it.
template <class T>
struct Mode {
  T value;
  Call call;
};

/// Consecutive bytes that a thread has read or written, whose bursts are not counted yet.
struct OpenRun {
  std::uintptr_t end = 0;
  Index bytes = 0;
};

struct Machine {
  Machine(Chip target, Index core_count, const std::vector<GlobalRange>& memory,
          const LaunchOptions& options);

  void run_core(Index core, const std::function<void()>& kernel);

  [[nodiscard]] bool is_950() const { return chip.family == ChipFamily::ascend950; }
  bool require_950() {
    return report.require(is_950(), kUnavailable, "exists on the Ascend 950, but not on ",
                          chip.name);
  }
  bool require_type(bool is_taken, DType dtype) {
    return report.require(is_taken, kUnavailable, "takes no ", dtype, " elements on ", chip.name);
  }

  Chip chip;
  Index cores;
  std::uint64_t key;
  Report report;
  Pipes pipes;
  Flags flags{report, pipes};
  Queues queues{report, flags, chip.ub_bytes};
  UnifiedBuffer buffer{report, pipes, queues, chip.ub_bytes};
  GlobalMemory global;

  struct Settings {
    PerPipe<std::optional<Mode<std::array<Loop, 2>>>> loops{};
    std::optional<Mode<DType>> atomic_add;
    bool box_cache_is_fresh = false;
    /// Calls are those of `AscendC::Transpose`, and go by its name and line.
    bool in_scene = false;
    bool in_thread = false;
    OpenRun read;
    OpenRun written;
  } settings;
};

/// The machine of this thread's launch.
[[nodiscard]] Machine& current_machine();
/// The same, at the start of a call.
[[nodiscard]] Machine& enter(Call call);

}  // namespace reaxis::ascend::simulator
