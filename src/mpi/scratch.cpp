#include "mpi/scratch.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>

#include "core/integer.hpp"

namespace reaxis::mpi {
namespace {

constexpr Index kHugePageBytes = Index{2} << 20;
constexpr const char* kPurpose = "the chunks of a redistribution";

}  // namespace

Scratch::Scratch(Index bytes, Index budget) {
  // The nearest whole number of pages: clearing one that stays mostly empty costs more than it
  // saves.
  const Index huge_bytes = round_down(std::min(bytes + kHugePageBytes / 2, budget), kHugePageBytes);
  if (huge_bytes == 0) {
    small_ = HostBuffer(bytes, kPurpose);
    data_ = small_.data();
    return;
  }
  // Memory that malloc hands out again would keep the small pages that it has.
  mapped_bytes_ = std::max(bytes, huge_bytes) + kHugePageBytes;
  const auto try_map = [&] {
    mapping_ =
        mmap(nullptr, mapped_bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return mapping_ != MAP_FAILED;
  };
  if (!allocate_or_make_room(try_map)) {
    fail(ErrorCode::out_of_memory, "cannot allocate ", bytes, " bytes for ", kPurpose);
  }
  data_ = static_cast<std::byte*>(mapping_) +
          -reinterpret_cast<std::uintptr_t>(mapping_) % kHugePageBytes;
#ifdef MADV_HUGEPAGE
  madvise(data_, huge_bytes, MADV_HUGEPAGE);
#endif
}

Scratch::~Scratch() {
  if (mapping_ != nullptr) munmap(mapping_, mapped_bytes_);
}

}  // namespace reaxis::mpi
