#include "runtime/pages.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>

namespace reaxis {
namespace {

// On x86-64, and on AArch64 with 4 KiB pages. Elsewhere it is a harmless alignment.
constexpr Index kHugePageBytes = Index{2} << 20;

// Put on each huge page that is offered. One that the system took reads as zeros.
constexpr std::byte kMark{1};

}  // namespace

std::byte* map_pages(Index bytes) noexcept {
  void* const mapped = mmap(nullptr, bytes + kHugePageBytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  const Index lead = -reinterpret_cast<std::uintptr_t>(mapped) % kHugePageBytes;
  std::byte* const first = static_cast<std::byte*>(mapped) + lead;
  if (lead > 0) munmap(mapped, lead);
  munmap(first + bytes, kHugePageBytes - lead);
#ifdef MADV_HUGEPAGE
  madvise(first, bytes, MADV_HUGEPAGE);
#endif
  return first;
}

void unmap_pages(std::byte* first, Index bytes) noexcept { munmap(first, bytes); }

void offer_pages(std::byte* first, Index bytes) noexcept {
  for (Index at = 0; at < bytes; at += kHugePageBytes) first[at] = kMark;
  // Locked pages are refused, and then stay as their owner asked.
  madvise(first, bytes, MADV_FREE);
}

bool withdraw_pages(std::byte* first, Index bytes) noexcept {
  bool whole = true;
  // It is the write that withdraws the offer.
  for (Index at = 0; at < bytes && whole; at += kHugePageBytes) {
    whole = std::atomic_ref(first[at]).exchange(std::byte{0}) == kMark;
  }
  return whole;
}

Index memory_ceiling() noexcept {
  Index ceiling = Index{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0 && limit.rlim_cur < static_cast<rlim_t>(ceiling)) {
      ceiling = static_cast<Index>(limit.rlim_cur);
    }
  }
  return ceiling;
}

}  // namespace reaxis
