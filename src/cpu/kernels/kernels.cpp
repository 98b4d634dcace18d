#include "cpu/kernels/per_isa.hpp"

namespace reaxis::cpu::REAXIS_ISA {

extern const Kernels kernels;
constinit const Kernels kernels{.vector_bytes = kRegisterBytes,
                                .squares = transpose_squares,
                                .lines = transpose_lines,
                                .cells = {copy_cells<false>, copy_cells<true>},
                                .shuffles = {kHasByteShuffle ? shuffle_bytes<false> : nullptr,
                                             kHasByteShuffle ? shuffle_bytes<true> : nullptr},

#ifdef REAXIS_LINE_REGISTERS
                                .patches = move_patches,
#else
                                .patches = nullptr,
#endif
                                .drain = drain,
                                .advance = advance,
                                .fence = [] { fence_streams(); },
                                .mirror = mirror,
                                .unpack = unpack,
                                .pack = pack,
                                .exchange_halves = exchange_halves};

}  // namespace reaxis::cpu::REAXIS_ISA
