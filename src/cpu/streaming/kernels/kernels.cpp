#include "cpu/streaming/kernels/per_isa.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {

void drain(const Backlog& backlog) {
  const Waiting* waiting = backlog.pages[backlog.turn].waiting;
  stream_all(waiting, waiting + backlog.count);
}

}  // namespace

const StreamingKernels streaming_kernels{
    .prompt = prompt_kernel,
    .lagging = lagging_kernel,
    .planes = planes_kernel,
    .gather = streamed_gather_kernel,
    .drain = drain,
};

}  // namespace reaxis::cpu::REAXIS_ISA
