#include "cpu/kernels/per_isa.hpp"

namespace reaxis::cpu::REAXIS_ISA {

const Kernels kernels{
    .transpose = transpose_kernel,
    .transpose_aliased = aliased_transpose_kernel,
    .interleave = interleave_kernel,
    .deinterleave = deinterleave_kernel,
    .shuffle = shuffle_kernel,
    .gather = gather_kernel,
    .copy_runs = copy_runs_kernel,
    .streaming = &streaming_kernels,
    .advance = advance_pump,
    .finish = finish_pump,
    .finish_streaming = finish_streaming,
    .copy = copy_bytes,
    .stream_copy = stream_copy,
};

}  // namespace reaxis::cpu::REAXIS_ISA
