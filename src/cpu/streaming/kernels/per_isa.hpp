// What the streaming kernels of one instruction set share.
#pragma once

#include "cpu/kernels/lines.hpp"
#include "cpu/streaming/kernels/kernels.hpp"

namespace reaxis::cpu::REAXIS_ISA {

StreamingKernel<StreamedSheet> prompt_kernel(Index width, Index columns);
StreamingKernel<StreamedSheet> lagging_kernel(Index width, Index columns, bool aliased);
StreamingKernel<StreamedPlanes> planes_kernel(Index width, Index planes, bool interleaving);
StreamingKernel<Gather> streamed_gather_kernel(Index word_bytes);

namespace {  // NOLINT(google-build-namespaces, cert-dcl59-cpp)

REAXIS_INLINE void stream_all(const Waiting* next, const Waiting* end) {
  for (; next < end; ++next) stream_line(next->target, load_line(next->line));
}

/// Steps over `count` lines that have been prefetched.
REAXIS_INLINE void skip(Feed& feed, Index count) {
  feed.next = feed.next + count < feed.end ? feed.next + count : feed.end;
}

/// Prefetches the surplus that `lines` written lines have earned.
REAXIS_INLINE void catch_up(Feed& feed, Index lines) {
  feed.owed += lines * feed.surplus;
  for (; feed.owed >= Feed::kOne && feed.next != feed.end; feed.owed -= Feed::kOne) {
    prefetch_line(feed.base + *feed.next++);
  }
}

REAXIS_INLINE void finish(Feed feed) {
  while (feed.next != feed.end) prefetch_line(feed.base + *feed.next++);
}

}  // namespace
}  // namespace reaxis::cpu::REAXIS_ISA
