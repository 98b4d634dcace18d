#include "runtime/pages.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "runtime/machine.hpp"

namespace reaxis {
namespace {

// Put on each huge page that is offered. One that the system took reads as zeros.
constexpr std::byte kMark{1};

}  // namespace

std::byte* map_pages(Index bytes) noexcept {
  void* const mapped = mmap(nullptr, bytes + kHugePageBytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  std::byte* const first = huge_page_above(static_cast<std::byte*>(mapped));
  const Index lead = first - static_cast<std::byte*>(mapped);
  if (lead > 0) munmap(mapped, lead);
  munmap(first + bytes, kHugePageBytes - lead);
#ifdef MADV_HUGEPAGE
  madvise(first, bytes, MADV_HUGEPAGE);
#endif
  return first;
}

void unmap_pages(std::byte* first, Index bytes) noexcept { munmap(first, bytes); }

std::byte* grow_pages(std::byte* first, Index bytes, Index new_bytes) noexcept {
#ifdef MREMAP_FIXED
  // Pages that a user has locked or protected in part cannot be moved. The system may or may not
  // have unmapped their new place by then, so that is given up, and it happens only once.
  static constinit std::atomic<bool> has_failed{false};
  if (std::byte* const place = has_failed ? nullptr : map_pages(new_bytes)) {
    if (mremap(first, bytes, new_bytes, MREMAP_MAYMOVE | MREMAP_FIXED, place) == place)
      return place;
    has_failed = true;
  }
#endif
  unmap_pages(first, bytes);
  return map_pages(new_bytes);
}

bool offer_pages(std::byte* first, Index bytes) noexcept {
  for (std::byte* at = first; at < first + bytes; at = huge_page_above(at + 1)) *at = kMark;
  return madvise(first, bytes, MADV_FREE) == 0;
}

bool withdraw_pages(std::byte* first, Index bytes) noexcept {
  bool whole = true;
  // It is the write that withdraws the offer.
  for (std::byte* at = first; at < first + bytes && whole; at = huge_page_above(at + 1)) {
    whole = std::atomic_ref(*at).exchange(std::byte{0}) == kMark;
  }
  return whole;
}

Index memory_ceiling() {
  Index ceiling = Index{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0 && limit.rlim_cur < static_cast<rlim_t>(ceiling)) {
      ceiling = static_cast<Index>(limit.rlim_cur);
    }
  }
  return std::min(ceiling, cgroup_memory().value_or(ceiling));
}

}  // namespace reaxis
