#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>

#include "core/cache_line.hpp"
#include "core/fail.hpp"
#include "reaxis/dims.hpp"
#include "reaxis/runtime.hpp"

namespace reaxis {

/// Calls `attempt`, and if that returns false, once more without the kept pages of freed results.
template <class Attempt>
bool allocate_or_make_room(Attempt attempt) {
  if (attempt()) return true;
  empty_cache();
  return attempt();
}

/// Uninitialised host memory that starts on a cache line.
class HostBuffer {
 public:
  HostBuffer() = default;

  /// `purpose` completes the error "cannot allocate N bytes for ...".
  HostBuffer(Index bytes, const char* purpose) : size_(bytes) {
    if (bytes > 0 && !allocate_or_make_room([this] { return try_allocate(); })) {
      fail(ErrorCode::out_of_memory, "cannot allocate ", bytes, " bytes for ", purpose);
    }
  }

  [[nodiscard]] std::byte* data() const { return data_.get(); }
  [[nodiscard]] Index size() const { return data_ ? size_ : 0; }

 private:
  bool try_allocate() {
    void* memory = nullptr;
    if (posix_memalign(&memory, kLineBytes, static_cast<std::size_t>(size_)) != 0) return false;
    data_.reset(static_cast<std::byte*>(memory));
    return true;
  }

  struct Free {
    void operator()(std::byte* memory) const { std::free(memory); }
  };
  std::unique_ptr<std::byte, Free> data_;
  Index size_ = 0;
};

}  // namespace reaxis
