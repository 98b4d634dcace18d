#pragma once

namespace reaxis::cpu {

struct Kernels;

enum class Isa { baseline, avx2 };  // baseline is SSE2 on x86-64 and NEON on AArch64

/// The instruction set for new plans. Throws if REAXIS_ISA names one that is not available.
Isa active_isa();

/// The data-movement kernels of `active_isa()`.
const Kernels& active_kernels();

const char* name_of(Isa isa);

}  // namespace reaxis::cpu
