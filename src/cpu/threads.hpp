#pragma once

#include "core/function_ref.hpp"
#include "reaxis/move.hpp"
#include "reaxis/runtime.hpp"

namespace reaxis::cpu {

/// A caller's `threads` option, checked, with 0 replaced by `num_threads()`.
int resolve_threads(int requested);

/// Calls `task(0)` to `task(workers - 1)`, at once where threads are free. Tasks must neither throw
/// nor wait for each other. A task that no thread has begun when the caller is free runs there.
void run_workers(int workers, FunctionRef<void(int worker)> task);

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
  static constexpr int kMaxShares = 256;

  struct alignas(64) Share {
    Index next;  // advanced atomically
    Index end;
  };

  int share_count_;
  Index grain_;
  Share shares_[kMaxShares];
};

/// Runs `body` on each range of a `WorkShares`. No two calls with the same `worker` run at once.
void parallel_for(Index count, int workers, Index grain,
                  FunctionRef<void(Range items, int worker)> body);

}  // namespace reaxis::cpu
