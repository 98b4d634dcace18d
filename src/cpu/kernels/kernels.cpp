#include "cpu/kernels/kernels.hpp"

#include "cpu/kernels/simd.hpp"

namespace reaxis::cpu::REAXIS_ISA {

const Kernels kernels{kVectorBytes};

}  // namespace reaxis::cpu::REAXIS_ISA
