// The flags by which one pipe waits for another, and the ids that a TPipe deals out.
#pragma once

#include "ascend/simulator/pipes.hpp"

namespace reaxis::ascend::simulator {

class Flags {
 public:
  Flags(Report& report, Pipes& pipes) : report_(report), pipes_(pipes) {}

  /// Whether a `TPipe` is open. Closing it makes all ids free.
  void set_managed(bool managed);
  [[nodiscard]] bool is_managed() const { return managed_; }

  [[nodiscard]] int take_id(Event event, bool reserve);
  void release_id(Event event, int id);
  void set(Event event, int id);
  /// With `written`, it is a wait of the kernel's, and one of `Profile::waits`.
  void wait(Event event, int id, bool written = true);
  /// Clears those that are left set, and with `in_order` reports them.
  void finish_core(bool in_order);

 private:
  static constexpr int kIds = 8;
  /// The other two are the system's.
  static constexpr int kIdsWithoutPipe = 6;

  struct Flag {
    bool reserved = false;
    bool dealt = false;
    std::optional<Clock> signalled;
    Call setter{"", {}};
  };

  /// Null, with a finding, if the kernel may not use it.
  Flag* find(Event event, int id);
  bool check(Event event);

  Report& report_;
  Pipes& pipes_;
  bool managed_ = false;
  PerPipe<PerPipe<std::array<Flag, kIds>>> flags_{};
};

}  // namespace reaxis::ascend::simulator
