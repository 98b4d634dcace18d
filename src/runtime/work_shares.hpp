#pragma once

#include "core/cache_line.hpp"
#include "runtime/threads.hpp"

namespace reaxis {

/// Deals out the items `0 <= i < count` in ranges of at most `grain`. Each worker starts on its own
/// equal share, so that repeated runs find their data in the same core's cache, and then helps the
/// others.
class WorkShares {
 public:
  WorkShares(Index count, int workers, Index grain);

  /// The worker's next range, or an empty one when all are taken.
  Range claim(int worker);

 private:
  // With more workers than this, several start on the same share.
  static constexpr int kMaxShares = 128;

  struct alignas(kLineBytes) Share {
    Index next;  // advanced atomically
    Index end;
  };

  int share_count_;
  Index grain_;
  Share shares_[kMaxShares];
};

/// Whether workers that write this much in all should help each other.
bool is_worth_balancing(Index bytes, int workers);

/// Runs `body` on each range of a `WorkShares`. No two calls with the same `worker` run at once.
/// `bytes` is as in `run_workers`.
void parallel_for(Index count, int workers, Index grain,
                  FunctionRef<void(Range items, int worker)> body, Index bytes = INT64_MAX);

/// How many of at most `threads` are worth waking to write this much.
int workers_for(Index bytes, int threads);

}  // namespace reaxis
