// What CUDA says of a machine, and which of its GPUs reaxis can therefore use.
#pragma once

#include <string>
#include <vector>

#include "reaxis/dims.hpp"

namespace reaxis::cuda {

struct Machine {
  struct Gpu {
    /// 80 for sm_80.
    int architecture;
    Index cache_bytes;
  };

  /// As CUDA numbers them: 12010 for 12.1. The driver's is 0 if there is none.
  int driver_version = 0;
  int runtime_version = 0;
  /// The oldest that the kernels were compiled for.
  int oldest_architecture = 0;
  /// CUDA's words, if it cannot list the GPUs.
  std::string failure;
  std::vector<Gpu> gpus;

  [[nodiscard]] bool can_use(int device) const;
  [[nodiscard]] int usable_count() const;
  /// Why a device cannot be used; empty if it can.
  [[nodiscard]] std::string obstacle(int device) const;
};

}  // namespace reaxis::cuda
