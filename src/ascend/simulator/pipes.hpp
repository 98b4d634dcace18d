// Which work is sure to be complete before which other work starts. Calls run at once, in the order
// of the program, so their results are right whatever waits are missing. Each pipe therefore keeps
// a vector clock, and memory remembers who touched it last.
#pragma once

#include <array>
#include <vector>

#include "ascend/simulator/report.hpp"

namespace reaxis::ascend::simulator {

/// The number of an instruction. They rise through all pipes and cores; 0 stands for none.
using Stamp = std::uint32_t;

template <class T>
struct PerPipe : std::array<T, kPipes> {
  T& operator[](Pipe pipe) { return this->data()[static_cast<int>(pipe)]; }
  const T& operator[](Pipe pipe) const { return this->data()[static_cast<int>(pipe)]; }
};

inline constexpr std::array kWorkingPipes{Pipe::MTE2, Pipe::V, Pipe::MTE3};

/// For each pipe, the instruction up to which all of its work is complete.
using Clock = PerPipe<Stamp>;

struct Instruction {
  Call call;
  std::int32_t core;
  /// As `Stage::step`, plus 1.
  std::uint32_t depth;
  Pipe pipe;
  bool adds;
};

class Pipes {
 public:
  Pipes(Report& report, std::optional<SourceLine> dropped_wait);

  void start_core();

  /// Makes the report's call the current instruction. Loads into one buffer share a stage.
  void issue(Pipe pipe, Index buffer = 0, bool adds = false);
  [[nodiscard]] Stamp stamp() const { return static_cast<Stamp>(instructions_.size() - 1); }
  [[nodiscard]] Pipe pipe() const { return instructions_.back().pipe; }
  [[nodiscard]] const Instruction& operator[](Stamp stamp) const { return instructions_[stamp]; }
  [[nodiscard]] bool is_of_another_core(Stamp stamp) const {
    return stamp != 0 && stamp <= before_core_;
  }

  /// The current instruction touches what `earlier` did, on pipe `other` of this core. Reports it
  /// unless they are ordered.
  void follow(Stamp earlier, Pipe other, bool writes, bool other_writes, const char* memory) {
    if (earlier > known_[pipe()][other] && earlier != stamp()) [[unlikely]] {
      conflict(earlier, writes, other_writes, memory);
    }
  }
  void conflict(Stamp earlier, bool writes, bool other_writes, const char* memory);

  /// What is complete once the work that `pipe` has so far is.
  [[nodiscard]] Clock signal(Pipe pipe);
  /// Holds `pipe` until then, at the report's call.
  void wait(Pipe pipe, const Clock& signalled);
  /// The same for a wait that the kernel does not write.
  void learn(Pipe pipe, const Clock& signalled);

 private:
  void start_stage(Pipe pipe, Instruction& first);

  Report& report_;
  std::optional<SourceLine> dropped_wait_;
  std::vector<Instruction> instructions_;
  Stamp before_core_ = 0;
  Clock issued_{};
  PerPipe<Clock> known_{};
  /// Where the last instruction's stage may go on.
  std::optional<Index> open_stage_;
  /// The first instructions of this core's loads that overlap no store so far.
  std::vector<Stamp> lone_loads_;
};

}  // namespace reaxis::ascend::simulator
