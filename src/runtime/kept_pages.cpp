#include "runtime/kept_pages.hpp"

#include <algorithm>
#include <tuple>

#include "core/integer.hpp"
#include "runtime/pages.hpp"

namespace reaxis {
namespace {

// The newest pages, up to this much, are not yet offered to the system. An offer interrupts every
// thread of the process, and slows the next write of each page. glibc's malloc holds as much.
constexpr Index kUnofferedBytes = Index{32} << 20;

std::byte* end_of(const Extents::value_type& extent) { return extent.first + extent.second.bytes; }

bool adjoin(const Extents::value_type& earlier, const Extents::value_type& later) {
  return end_of(earlier) == later.first && earlier.second.mapping == later.second.mapping;
}

}  // namespace

Extents::node_type KeptPages::take(Index bytes, Spares& spares) noexcept {
  const Run run = best_run(bytes);
  const Index reused = run.bytes >= bytes ? bytes : round_down(run.bytes, kHugePageBytes);
  std::uint64_t mapping = reused > 0 ? std::prev(kept_.upper_bound(run.first))->second.mapping : 0;
  std::byte* first = reused > 0 && cut_out(run.first, reused, spares) ? run.first : nullptr;
  if (first == nullptr || reused < bytes) {
    first = first == nullptr ? map_pages(bytes) : grow_pages(first, reused, bytes);
    mapping = ++clock_;
  }
  if (first == nullptr) return {};
  Extents::node_type taken = std::move(spares[2]);
  taken.key() = first;
  taken.mapped() = {bytes, mapping};
  return taken;
}

// Of those that are long enough, the newest, which is likeliest to be in the processor's cache;
// but one that is at most a quarter too long goes before any that would have to be cut up. If none
// is long enough, the longest.
KeptPages::Run KeptPages::best_run(Index bytes) const {
  const auto merit = [&](const Run& run) {
    return std::tuple(std::min(run.bytes, bytes), run.bytes <= bytes + bytes / 4, run.freed);
  };
  Run best;
  Run run;
  for (auto extent = kept_.begin(); extent != kept_.end(); ++extent) {
    if (run.bytes <= 0) run = {huge_page_above(extent->first), 0, extent->second.freed};
    run.bytes = end_of(*extent) - run.first;
    const auto next = std::next(extent);
    if (next != kept_.end() && adjoin(*extent, *next)) continue;
    if (run.bytes > 0 && merit(run) > merit(best)) best = run;
    run = {};
  }
  return best;
}

// Returns false, with the pages unmapped, if the system has taken any of them.
bool KeptPages::cut_out(std::byte* first, Index bytes, Spares& spares) {
  std::byte* const end = first + bytes;
  split_at(first, spares[0]);
  // An offer is withdrawn for whole huge pages.
  split_at(huge_page_above(end), spares[1]);
  bool whole = true;
  for (auto extent = kept_.find(first); extent != kept_.end() && extent->first < end;) {
    auto node = kept_.extract(extent++);
    Extent& pages = node.mapped();
    if (pages.offered) whole &= withdraw_pages(node.key(), pages.bytes);
    const Index beyond = node.key() + pages.bytes - end;
    bytes_ -= pages.bytes - std::max<Index>(beyond, 0);
    if (beyond <= 0) continue;
    node.key() = end;
    pages = {beyond, pages.mapping, ++clock_};
    kept_.insert(std::move(node));
  }
  if (!whole) unmap_pages(first, bytes);
  return whole;
}

void KeptPages::split_at(std::byte* at, Extents::node_type& spare) {
  auto& extent = *std::prev(kept_.upper_bound(at));
  if (extent.first == at || end_of(extent) <= at) return;
  spare.key() = at;
  spare.mapped() = extent.second;
  spare.mapped().bytes = end_of(extent) - at;
  extent.second.bytes = at - extent.first;
  kept_.insert(std::move(spare));
}

void KeptPages::keep(Extents::node_type extent, Index limit) noexcept {
  const Index bytes = extent.mapped().bytes;
  if (bytes > limit) return unmap_pages(extent.key(), bytes);
  shrink_to(limit - bytes);
  bytes_ += bytes;
  extent.mapped().freed = ++clock_;
  const auto freed = kept_.insert(std::move(extent)).position;
  // The rest of its last huge page must be offered with it, or the system would split that.
  for (auto next = std::next(freed);
       next != kept_.end() && adjoin(*freed, *next) && !next->second.offered &&
       next->first != huge_page_above(next->first);
       next = kept_.erase(next)) {
    freed->second.bytes += next->second.bytes;
  }
  offer_older();
}

void KeptPages::shrink_to(Index bytes) noexcept {
  const auto age = [](const Extents::value_type& extent) { return extent.second.freed; };
  while (bytes_ > bytes)
    drop(bytes == 0 ? kept_.begin() : std::ranges::min_element(kept_, {}, age));
}

void KeptPages::drop(Extents::iterator extent) {
  unmap_pages(extent->first, extent->second.bytes);
  bytes_ -= extent->second.bytes;
  kept_.erase(extent);
}

// What the system cannot take back is not kept.
void KeptPages::offer_older() {
  // One that is too large by itself goes first, and leaves the others as they are.
  const auto claim = [](const Extent& pages) {
    return std::pair(pages.bytes <= kUnofferedBytes, pages.freed);
  };
  while (true) {
    Index held = 0;
    auto weakest = kept_.end();
    for (auto extent = kept_.begin(); extent != kept_.end(); ++extent) {
      if (extent->second.offered) continue;
      held += extent->second.bytes;
      if (weakest == kept_.end() || claim(extent->second) < claim(weakest->second))
        weakest = extent;
    }
    if (held <= kUnofferedBytes) return;
    weakest->second.offered = true;
    if (!offer_pages(weakest->first, weakest->second.bytes)) drop(weakest);
  }
}

}  // namespace reaxis
