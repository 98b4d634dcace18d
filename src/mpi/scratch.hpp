#pragma once

#include <cstddef>

#include "core/host_buffer.hpp"

namespace reaxis::mpi {

/// The memory of a redistribution's chunks and workspace. MPI pins or registers a message's memory
/// page by page, so large chunks go on huge pages, which measured up to a fifth faster.
class Scratch {
 public:
  /// Huge pages may bring the memory in use up to `budget`, but not beyond it.
  Scratch(Index bytes, Index budget);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] std::byte* data() const { return data_; }

 private:
  HostBuffer small_;
  void* mapping_ = nullptr;
  Index mapped_bytes_ = 0;
  std::byte* data_ = nullptr;
};

}  // namespace reaxis::mpi
