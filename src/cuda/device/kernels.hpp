// The one list of kernels, which nvcc and the emulator both instantiate.
//
// A kernel is a type with `Parameters`, `locate`, which finds what a block's threads have in
// common, and `run`, which does one thread's share of one phase. A barrier separates the phases,
// and there is none within them. All accesses go through a `Memory`:
//
//     load<Word>(pointer), store(pointer, word)             global memory
//     load_shared<Word>(offset), store_shared(offset, word)
//     copy_to_shared(offset, pointer, bytes)                a vector, zero-filled past `bytes`
//     look_up<Word>(table, index)                           where each thread has its own index
//     step(number)                                          see below
//
// A table may be among the parameters. Indexing it plainly would read constant memory, which serves
// a warp one address at a time; `look_up` reads it as global memory.
//
// `step` does nothing on a GPU. It tells the emulator which accesses of a warp's threads are the
// same instruction: the n-th of a kind and size under the same step number.
#pragma once

#include "cuda/device/copy.hpp"
#include "cuda/device/direct.hpp"
#include "cuda/device/staged.hpp"

namespace reaxis::cuda {

// Parameters are copied at every launch, so the usual cases have kernels with small ones.
using SmallDirect = DirectKernel<1, 8, NoEpilogue>;
using LargeDirect = DirectKernel<32, 160, NoEpilogue>;
using ComputingDirect = DirectKernel<32, 160, Epilogue>;

/// As many as fit the limit on a kernel's parameters.
inline constexpr U32 kMaxStagedMoves = 7;
inline constexpr std::size_t kMaxParameterBytes = 32764;

using AlignedStaged = StagedKernel<1, true, NoEpilogue>;
using UnalignedStaged = StagedKernel<1, false, NoEpilogue>;
using BatchStaged = StagedKernel<kMaxStagedMoves, false, NoEpilogue>;
/// It takes longest to compile, so it has no twin for several moves.
using ComputingStaged = StagedKernel<1, false, Epilogue>;

template <class... Kernels>
struct KernelList {
  static_assert(((sizeof(typename Kernels::Parameters) <= kMaxParameterBytes) && ...));

  template <class Kernel>
  static constexpr int index_of() {
    static_assert((std::is_same_v<Kernel, Kernels> || ...));
    int index = 0;
    static_cast<void>(((++index, std::is_same_v<Kernel, Kernels>) || ...));
    return index - 1;
  }
};

using AllKernels = KernelList<CopyKernel, SmallDirect, LargeDirect, ComputingDirect, AlignedStaged,
                              UnalignedStaged, BatchStaged, ComputingStaged>;

}  // namespace reaxis::cuda
