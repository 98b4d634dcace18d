#include "cpu/kernels/per_isa.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {

// Reads and writes alternate in pieces of at most this size.
constexpr std::uintptr_t kPieceBytes = 512;

REAXIS_INLINE std::uintptr_t line_below(std::uintptr_t at) { return at & -kLineBytes; }
REAXIS_INLINE std::uintptr_t line_above(std::uintptr_t at) {
  return line_below(at + kLineBytes - 1);
}
REAXIS_INLINE std::uintptr_t earlier(std::uintptr_t a, std::uintptr_t b) { return a < b ? a : b; }

// Each returns the bytes that it did, or 0 if nothing is left.
REAXIS_INLINE Index read_piece(RunQueue& reads, bool near) {
  std::uintptr_t at = reads.at;
  if (at >= reads.stop) {
    if (reads.next == reads.end) return 0;
    const std::uintptr_t start = reads.base + *reads.next++;
    at = line_below(start);
    reads.stop = line_above(start + reads.bytes);
  }
  const std::uintptr_t end = earlier(reads.stop, at + kPieceBytes);
  const auto bytes = static_cast<Index>(end - at);
  for (; at < end; at += kLineBytes) near ? prefetch<3>(at) : prefetch(at);
  reads.at = at;
  return bytes;
}

REAXIS_INLINE Index write_piece(MemoryQueue& memory_queue) {
  RunQueue& writes = memory_queue.writes;
  std::uintptr_t at = writes.at;
  std::uintptr_t stop = writes.stop;
  const std::byte* from = memory_queue.from;
  if (at >= stop) {
    if (writes.next == writes.end) return 0;
    const std::uintptr_t start = writes.base + *writes.next++;
    const std::uintptr_t end =
        earlier(line_above(start + memory_queue.owned), start + writes.bytes);
    const std::byte* const run = memory_queue.buffer;
    memory_queue.buffer += memory_queue.pitch;
    at = earlier(line_above(start), end);
    stop = line_below(end) > at ? line_below(end) : at;
    writes.stop = stop;
    from = run + (at - start);
    if (!memory_queue.continues && at != start) copy_short(pointer_to(start), run, from - run);
    if (stop != end)
      copy_short(pointer_to(stop), run + (stop - start), static_cast<Index>(end - stop));
  }
  const std::uintptr_t end = earlier(stop, at + kPieceBytes);
  const auto bytes = static_cast<Index>(end - at);
  for (; at < end; at += kLineBytes, from += kLineBytes) stream_line(pointer_to(at), from);
  writes.at = at;
  memory_queue.from = from;
  return bytes > 0 ? bytes : kLineBytes;
}

}  // namespace

void advance(MemoryQueue& memory_queue, Index made) {
  Index reads = memory_queue.reads.credit + made * memory_queue.reads.rate / kRateUnit;
  Index writes = memory_queue.writes.credit + made * memory_queue.writes.rate / kRateUnit;
  while (reads > 0 || writes > 0) {
    if (reads > 0) {
      const Index done = read_piece(memory_queue.reads, memory_queue.fetches_near);
      reads = done == 0 ? 0 : reads - done;
    }
    if (writes > 0) {
      const Index done = write_piece(memory_queue);
      writes = done == 0 ? 0 : writes - done;
    }
  }
  memory_queue.reads.credit = reads;
  memory_queue.writes.credit = writes;
}

void drain(MemoryQueue& memory_queue) {
  while (write_piece(memory_queue) != 0) {
  }
}

}  // namespace reaxis::cpu::REAXIS_ISA
