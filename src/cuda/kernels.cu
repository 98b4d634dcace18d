// All that only nvcc sees: memory accesses, and the barriers between a kernel's phases.
#include "cuda/device/kernels.hpp"
#include "cuda/entry_points.hpp"

namespace reaxis::cuda {
namespace {

extern __shared__ Vector shared_vectors[];

struct DeviceMemory {
  // A struct may be split into several accesses; CUDA's own vector type is not.
  template <class Word>
  using Access = std::conditional_t<sizeof(Word) == kVectorBytes, uint4, Word>;

  template <class Word>
  __device__ __forceinline__ static Word read(const std::byte* from) {
    const Access<Word> value = *reinterpret_cast<const Access<Word>*>(from);
    if constexpr (sizeof(Word) == kVectorBytes) {
      return {{value.x, value.y, value.z, value.w}};
    } else {
      return value;
    }
  }

  template <class Word>
  __device__ __forceinline__ static Access<Word> for_access(const Word& value) {
    if constexpr (sizeof(Word) == kVectorBytes) {
      return make_uint4(value.word[0], value.word[1], value.word[2], value.word[3]);
    } else {
      return value;
    }
  }

  __device__ __forceinline__ static std::byte* shared(U32 offset) {
    return reinterpret_cast<std::byte*>(shared_vectors) + offset;
  }

  template <class Word>
  __device__ __forceinline__ Word load(const std::byte* from) {
    return read<Word>(from);
  }

  template <class Word>
  __device__ __forceinline__ void store(std::byte* to, const Word& value) {
    *reinterpret_cast<Access<Word>*>(to) = for_access(value);
  }

  template <class Word>
  __device__ __forceinline__ Word load_shared(U32 offset) {
    return read<Word>(shared(offset));
  }

  template <class Word>
  __device__ __forceinline__ void store_shared(U32 offset, const Word& value) {
    store(shared(offset), value);
  }

  template <class Word>
  __device__ __forceinline__ Word look_up(const void* table, U32 index) {
    asm("" : "+l"(table));  // hides where it lies, so that the load is a generic one
    return read<Word>(static_cast<const std::byte*>(table) + U64{index} * sizeof(Word));
  }

  __device__ __forceinline__ void copy_to_shared(U32 offset, const std::byte* from, U32 bytes) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                 :
                 : "r"(static_cast<U32>(__cvta_generic_to_shared(shared(offset)))),
                   "l"(__cvta_generic_to_global(from)), "r"(bytes)
                 : "memory");
#else
    store_shared(offset,
                 bytes == kVectorBytes ? load<Vector>(from) : load_bytewise(from, bytes, *this));
#endif
  }

  __device__ __forceinline__ void step(U32 /*number*/) {}

  __device__ __forceinline__ void barrier() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncthreads();
  }
};

// Not a loop: nvcc declines to unroll one this large, and ptxas then takes minutes over it.
template <class Kernel, int kPhase>
__device__ __forceinline__ void run_from(const typename Kernel::Parameters& all,
                                         const typename Kernel::Block& block) {
  DeviceMemory memory;
  Kernel::run(kPhase, all, block, threadIdx.x, memory);
  if constexpr (kPhase + 1 < Kernel::kPhases) {
    memory.barrier();
    run_from<Kernel, kPhase + 1>(all, block);
  }
}

template <class Kernel>
__global__ __launch_bounds__(kBlockThreads, Kernel::kBlocksPerMultiprocessor) void run_block(
    const __grid_constant__ typename Kernel::Parameters all) {
  run_from<Kernel, 0>(all, Kernel::locate(all, blockIdx.x));
}

template <class... Kernels>
const void* entry_point_among(KernelList<Kernels...> /*list*/, int kernel) {
  const void* const all[] = {reinterpret_cast<const void*>(&run_block<Kernels>)...};
  return all[kernel];
}

}  // namespace

const void* entry_point(int kernel) { return entry_point_among(AllKernels{}, kernel); }

int oldest_architecture() {
  constexpr int kAscending[] = {__CUDA_ARCH_LIST__};
  return kAscending[0] / 10;
}

}  // namespace reaxis::cuda
