#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <memory>

#include "reaxis/dims.hpp"

namespace reaxis::mpi {

/// Shared memory at another address, where it stays after its owner has unmapped it. Null for
/// memory that is private, and on systems other than Linux.
inline std::shared_ptr<std::byte> map_again([[maybe_unused]] std::byte* first,
                                            [[maybe_unused]] Index bytes) {
#ifdef __linux__
  const std::size_t into_page = reinterpret_cast<std::uintptr_t>(first) % sysconf(_SC_PAGESIZE);
  const std::size_t size = into_page + bytes;
  // An old size of 0 asks for a second mapping of the same pages.
  void* pages = mremap(first - into_page, 0, size, MREMAP_MAYMOVE);
  if (pages != MAP_FAILED) {
    return {static_cast<std::byte*>(pages) + into_page,
            [pages, size](std::byte* /*first*/) { munmap(pages, size); }};
  }
#endif
  return nullptr;
}

}  // namespace reaxis::mpi
