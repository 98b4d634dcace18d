// Memory straight from the operating system.
#pragma once

#include <cstddef>
#include <cstdint>

#include "reaxis/dims.hpp"

namespace reaxis {

/// On x86-64, and on AArch64 with 4 KiB pages. Elsewhere it is a harmless alignment.
inline constexpr Index kHugePageBytes = Index{2} << 20;

inline std::byte* huge_page_above(std::byte* at) {
  return at + -reinterpret_cast<std::uintptr_t>(at) % kHugePageBytes;
}

/// New private pages that start on a huge page and ask for huge ones; null if there is no room.
/// `bytes` is a multiple of the page size.
[[nodiscard]] std::byte* map_pages(Index bytes) noexcept;
void unmap_pages(std::byte* first, Index bytes) noexcept;

/// As `map_pages`, with the huge pages at `first` as the first of them if they can be moved there.
/// They are gone from their old place in any case.
[[nodiscard]] std::byte* grow_pages(std::byte* first, Index bytes, Index new_bytes) noexcept;

/// Lets the system take the pages back when it is short of memory. Until a page is written again,
/// it may turn to zeros at any time. It may refuse: locked pages, or any under gVisor.
[[nodiscard]] bool offer_pages(std::byte* first, Index bytes) noexcept;

/// Returns whether the system left all the huge pages. Where it took one, small pages would take
/// its place for good, and halve the speed.
bool withdraw_pages(std::byte* first, Index bytes) noexcept;

/// The machine's memory, or the least limit on this process's cgroup, address space or data.
[[nodiscard]] Index memory_ceiling();

}  // namespace reaxis
