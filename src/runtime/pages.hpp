// Memory straight from the operating system.
#pragma once

#include <cstddef>

#include "reaxis/dims.hpp"

namespace reaxis {

/// New private pages that start on a huge page and ask for huge ones; null if there is no room.
/// `bytes` is a multiple of the page size.
[[nodiscard]] std::byte* map_pages(Index bytes) noexcept;
void unmap_pages(std::byte* first, Index bytes) noexcept;

/// Lets the system take the pages back when it is short of memory. Until a page is written again,
/// it may turn to zeros at any time.
void offer_pages(std::byte* first, Index bytes) noexcept;

/// Returns whether the system left all the huge pages. Where it took one, small pages would take
/// its place for good, and halve the speed.
bool withdraw_pages(std::byte* first, Index bytes) noexcept;

/// The machine's memory, or the limit on this process's address space or data if that is less.
[[nodiscard]] Index memory_ceiling() noexcept;

}  // namespace reaxis
