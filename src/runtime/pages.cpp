#include "runtime/pages.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdint>

namespace reaxis {
namespace {

// On x86-64, and on AArch64 with 4 KiB pages. Elsewhere it is a harmless alignment.
constexpr Index kHugePageBytes = Index{2} << 20;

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
  // Locked pages are refused, and then stay as their owner asked.
  madvise(first, bytes, MADV_FREE);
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
