#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "cpu/isa.hpp"
#include "plan/execute.hpp"

namespace reaxis {

[[nodiscard]] std::uint64_t hash_of(const ProblemView& problem);

/// What a thread remembers of its calls: the plans that it has used last, and the time that it has
/// spent on problems without one. Each thread has its own, so there is no lock to wait for or to
/// lose in a fork.
class PlanCache {
 public:
  /// Plans are returned by value: running one may come back here through the caller's scheduler.
  /// `options.threads` has been resolved.
  std::optional<Plan> find(const ProblemView& problem, std::uint64_t hash,
                           const PlanOptions& options);
  Plan make(const ProblemView& problem, std::uint64_t hash, const PlanOptions& options);

  /// Adds to the cycles that a problem has taken without a plan, and returns their sum. Another
  /// problem may take its place, and then it starts from 0 again.
  Index charge(std::uint64_t hash, Index cycles);

 private:
  struct Entry {
    Problem problem;
    PlanOptions options;
    const cpu::Isa* isa;
    Plan plan;
  };
  struct Slot {
    std::uint64_t hash;
    std::unique_ptr<Entry> entry;
  };
  struct Account {
    std::uint32_t tag = 0;
    std::int32_t cycles = 0;
  };

  Account& account_of(std::uint64_t hash);

  std::vector<Slot> latest_first_;
  std::array<std::array<Account, 2>, 256> accounts_{};
};

}  // namespace reaxis
