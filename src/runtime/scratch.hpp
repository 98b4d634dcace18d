#pragma once

#include <cstdint>
#include <span>

#include "core/host_buffer.hpp"
#include "core/per_thread.hpp"

namespace reaxis {

/// Borrows the calling thread's scratch for all of a run's workers, so that a failed allocation
/// comes before the first write. A run that a scheduler nests inside this one gets its own.
class ScratchLoan {
 public:
  ScratchLoan(Index bytes, std::span<std::byte> workspace) {
    if (bytes == 0) return;
    if (!workspace.empty()) {
      data_ = workspace.data() + -reinterpret_cast<std::uintptr_t>(workspace.data()) % kLineBytes;
      return;
    }
    buffer_ = std::move(per_thread<HostBuffer>());
    if (buffer_.size() < bytes) buffer_ = HostBuffer(bytes, "tile buffers");
    data_ = buffer_.data();
  }
  ScratchLoan(const ScratchLoan&) = delete;
  ScratchLoan& operator=(const ScratchLoan&) = delete;
  ~ScratchLoan() {
    if (buffer_.size() > 0) per_thread<HostBuffer>() = std::move(buffer_);
  }

  [[nodiscard]] std::byte* data() const { return data_; }

 private:
  HostBuffer buffer_;
  std::byte* data_ = nullptr;
};

}  // namespace reaxis
