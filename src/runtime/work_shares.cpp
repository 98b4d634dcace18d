#include "runtime/work_shares.hpp"

#include <algorithm>

#include "core/integer.hpp"

namespace reaxis {

WorkShares::WorkShares(Index count, int workers, Index grain)
    : share_count_(std::min(workers, kMaxShares)), grain_(grain) {
  for (int i = 0; i < share_count_; ++i) {
    shares_[i] = {share_begin(count, share_count_, i), share_begin(count, share_count_, i + 1)};
  }
}

Range WorkShares::claim(int worker) {
  for (int i = 0; i < share_count_; ++i) {
    Share& share = shares_[(worker + i) % share_count_];
    if (__atomic_load_n(&share.next, __ATOMIC_RELAXED) >= share.end) continue;
    const Index begin = __atomic_fetch_add(&share.next, grain_, __ATOMIC_RELAXED);
    if (begin < share.end) return {begin, std::min(begin + grain_, share.end)};
  }
  return {};
}

namespace {

// Its frame takes 8 KiB of the stack.
[[gnu::noinline]] void run_balanced(Index count, int workers, Index grain,
                                    FunctionRef<void(Range, int)> body, Index bytes) {
  WorkShares shares(count, workers, grain);
  const auto claim_and_run = [&shares, body](int worker) {
    for (Range items; !(items = shares.claim(worker)).empty();) body(items, worker);
  };
  run_workers(workers, claim_and_run, bytes);
}

}  // namespace

bool is_worth_balancing(Index bytes, int workers) {
  // A smaller share is in its own core's cache if it has run before, and is finished there sooner
  // than another core could fetch it.
  constexpr Index kMinBytesPerShare = Index{1} << 20;
  return bytes >= kMinBytesPerShare * workers;
}

void parallel_for(Index count, int workers, Index grain, FunctionRef<void(Range, int)> body,
                  Index bytes) {
  // By value, since each pointer that another core must follow is a miss in its cache.
  const auto run_share = [=](int worker) {
    const Index end = share_begin(count, workers, worker + 1);
    for (Index at = share_begin(count, workers, worker); at < end; at += grain) {
      body({at, std::min(at + grain, end)}, worker);
    }
  };
  if (workers == 1) return run_share(0);
  if (!is_worth_balancing(bytes, workers)) return run_workers(workers, run_share, bytes);
  run_balanced(count, workers, grain, body, bytes);
}

int workers_for(Index bytes, int threads) {
  // About 3 us of work, which is what handing it to a spinning thread costs.
  constexpr Index kMinBytesPerWorker = Index{64} << 10;
  return static_cast<int>(std::clamp<Index>(bytes / kMinBytesPerWorker, 1, threads));
}

}  // namespace reaxis
