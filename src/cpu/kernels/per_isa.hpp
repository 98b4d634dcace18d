// The members of `Kernels`, as each instruction set defines them.
#pragma once

#include "cpu/kernels/lookahead.hpp"

namespace reaxis::cpu::REAXIS_ISA {

void transpose_squares(const Block& block, MemoryQueue* memory_queue);
void transpose_lines(const Block& block, std::byte* scratch, MemoryQueue* memory_queue);
template <bool Streaming>
void copy_cells(const Block& block, MemoryQueue* memory_queue);
template <bool Streaming>
void shuffle_bytes(const Block& block, MemoryQueue* memory_queue);
void move_patches(const Patch& patch, const std::byte* src, std::byte* out, const Offsets* places,
                  Index count);
void drain(MemoryQueue& memory_queue);
void advance(MemoryQueue& memory_queue, Index made);
void mirror(const MirroredTiles& tiles, const MirroredTiles& next, Index pitch, Index width);
void unpack(const std::byte* src, Nibbles run, std::byte* bytes);
void pack(const std::byte* bytes, std::byte* dst, Nibbles run);
void exchange_halves(std::byte* a, std::byte* b, Index bytes);

namespace {  // NOLINT(google-build-namespaces, cert-dcl59-cpp)

/// A core has about this much in flight. Finer turns cost more in calls than they gain.
inline constexpr Index kBytesPerTurn = 1024;

/// Gives the memory queue a turn for every so many bytes that a producer makes.
class Interleaver {
 public:
  REAXIS_INLINE explicit Interleaver(MemoryQueue* memory_queue) : memory_queue_(memory_queue) {}

  REAXIS_INLINE void add(Index bytes) {
    made_ += bytes;
    if (made_ < kBytesPerTurn) return;
    if (memory_queue_ != nullptr) advance(*memory_queue_, made_);
    made_ = 0;
  }

 private:
  MemoryQueue* memory_queue_;
  Index made_ = 0;
};

}  // namespace
}  // namespace reaxis::cpu::REAXIS_ISA
