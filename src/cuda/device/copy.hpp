#pragma once

#include "cuda/device/words.hpp"

namespace reaxis::cuda {

/// One contiguous run between two 16-byte aligned pointers.
struct CopyKernel {
  static constexpr int kPhases = 1;
  static constexpr int kBlocksPerMultiprocessor = 8;
  static constexpr Index kBlockBytes = Index{kBlockThreads} * kLoadsInFlight * kVectorBytes;

  struct Parameters {
    const std::byte* src;
    std::byte* dst;
    Index bytes;
  };

  struct Block {
    const std::byte* src;
    std::byte* dst;
    U32 bytes;
  };

  REAXIS_KERNEL_CODE static Block locate(const Parameters& all, U32 block) {
    const Index begin = block * kBlockBytes;
    const Index left = all.bytes - begin;
    return {all.src + begin, all.dst + begin,
            static_cast<U32>(left < kBlockBytes ? left : kBlockBytes)};
  }

  template <class Memory>
  REAXIS_KERNEL_CODE static void run(int /*phase*/, const Parameters& /*all*/, const Block& block,
                                     U32 thread, Memory& memory) {
    const U32 whole = block.bytes - block.bytes % kVectorBytes;
    Vector values[kLoadsInFlight] = {};
    REAXIS_UNROLL
    for (U32 i = 0; i < kLoadsInFlight; ++i) {
      const U32 at = (i * kBlockThreads + thread) * kVectorBytes;
      if (at < whole) values[i] = memory.template load<Vector>(block.src + at);
    }
    REAXIS_UNROLL
    for (U32 i = 0; i < kLoadsInFlight; ++i) {
      const U32 at = (i * kBlockThreads + thread) * kVectorBytes;
      if (at < whole) memory.store(block.dst + at, values[i]);
    }
    if (const U32 at = whole + thread; at < block.bytes) {
      memory.store(block.dst + at, memory.template load<std::uint8_t>(block.src + at));
    }
  }
};

}  // namespace reaxis::cuda
