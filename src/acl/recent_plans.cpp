#include "acl/recent_plans.hpp"

#include <deque>
#include <mutex>

#include "acl/handles.hpp"
#include "reaxis/runtime.hpp"

namespace reaxis::acl {
namespace {

// Enough for the distinct permutations of a model's layer.
constexpr std::size_t kKeptPlans = 16;

// All that a plan depends on.
struct Key {
  Problem problem;
  int threads;
  std::string instruction_set;

  friend bool operator==(const Key&, const Key&) = default;
};

struct RecentPlans {
  std::mutex mutex;
  std::deque<std::pair<Key, Plan>> newest_first;
};

}  // namespace

Plan recall_or_plan(const Problem& problem) {
  Key key{problem, num_threads(), instruction_set()};
  auto& recent = lasting<RecentPlans>();
  std::unique_lock lock(recent.mutex);
  for (const auto& [known, plan] : recent.newest_first) {
    if (known == key) return plan;
  }
  lock.unlock();
  Plan plan(problem, {.threads = key.threads});
  lock.lock();
  recent.newest_first.emplace_front(std::move(key), plan);
  if (recent.newest_first.size() > kKeptPlans) recent.newest_first.pop_back();
  return plan;
}

}  // namespace reaxis::acl
