#pragma once

namespace reaxis::cpu {

struct Kernels {
  int vector_bytes;
};

namespace baseline {
extern const Kernels kernels;
}
namespace avx2 {
extern const Kernels kernels;
}

}  // namespace reaxis::cpu
