#include "plan/plan_cache.hpp"

#include <algorithm>

namespace reaxis {
namespace {

// Enough for the costly permutations of a training step. Each takes some 20 to 100 KiB.
constexpr std::size_t kCachedPlans = 128;

}  // namespace

std::uint64_t hash_of(const ProblemView& problem) {
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  std::uint64_t sum = 0;
  const auto mix = [&](std::uint64_t a, std::uint64_t b, std::uint64_t c) {
    sum = (sum ^ sum >> 32 ^ (a + (b << 20) + (c << 40))) * kGoldenRatio;
  };
  mix(static_cast<int>(problem.src_dtype.kind), static_cast<int>(problem.dst_dtype.kind),
      problem.src_dtype.bits);
  for (const Move& move : problem.moves) {
    mix(move.src_offset, move.dst_offset, 1);
    for (const Axis& axis : move.axes) mix(axis.extent, axis.src_stride, axis.dst_stride);
  }
  return sum ^ sum >> 32;
}

std::optional<Plan> PlanCache::find(const ProblemView& problem, std::uint64_t hash,
                                    const PlanOptions& options) {
  const auto found = std::ranges::find_if(latest_first_, [&](const Slot& slot) {
    if (slot.hash != hash) return false;
    const Problem& known = slot.entry->problem;
    return std::ranges::equal(known.moves, problem.moves) && known.src_dtype == problem.src_dtype &&
           known.dst_dtype == problem.dst_dtype && known.src_device == problem.src_device &&
           known.dst_device == problem.dst_device && slot.entry->options == options &&
           slot.entry->isa == &cpu::active_isa();
  });
  if (found == latest_first_.end()) return std::nullopt;
  std::rotate(latest_first_.begin(), found, found + 1);
  return latest_first_.front().entry->plan;
}

Plan PlanCache::make(const ProblemView& problem, std::uint64_t hash, const PlanOptions& options) {
  Problem own{{problem.moves.begin(), problem.moves.end()},
              problem.src_dtype,
              problem.dst_dtype,
              problem.src_device,
              problem.dst_device};
  Plan plan(own, options);
  if (latest_first_.size() == kCachedPlans) latest_first_.pop_back();
  latest_first_.insert(
      latest_first_.begin(),
      {hash, std::make_unique<Entry>(Entry{std::move(own), options, &cpu::active_isa(), plan})});
  // If the plan is pushed out, the problem must earn the next one too.
  account_of(hash).cycles = 0;
  return plan;
}

Index PlanCache::charge(std::uint64_t hash, Index cycles) {
  Account& account = account_of(hash);
  account.cycles = static_cast<std::int32_t>(std::min<Index>(account.cycles + cycles, INT32_MAX));
  return account.cycles;
}

// Of the two places that a problem may have, a newcomer takes the one with less to lose.
PlanCache::Account& PlanCache::account_of(std::uint64_t hash) {
  const auto tag = static_cast<std::uint32_t>(hash >> 32);
  auto& [first, second] = accounts_[hash % accounts_.size()];
  if (first.tag == tag) return first;
  if (second.tag == tag) return second;
  return (first.cycles <= second.cycles ? first : second) = {tag, 0};
}

}  // namespace reaxis
