#include "reaxis/inplace.hpp"

#include <algorithm>
#include <cstring>

#include "core/fail.hpp"
#include "core/host_buffer.hpp"
#include "core/order.hpp"
#include "inplace/phases.hpp"
#include "reaxis/permute.hpp"
#include "runtime/threads.hpp"

namespace reaxis {
namespace {

// The documented limit on scratch: one part in 50 of the tensor, and this much per thread.
constexpr Index kScratchParts = 50;
constexpr Index kScratchPerThread = Index{4} << 20;
// Less than this does not repay waking a thread.
constexpr Index kMinBytesPerThread = Index{256} << 10;

// A tensor that stays in the second-level cache beside its copy is simply moved back from that.
constexpr Index kMaxCopiedBytes = Index{256} << 10;
// The heap would cost a tenth of such a call.
constexpr Index kMaxCopiedOnStack = Index{4} << 10;

void check_operand(const TensorDesc& tensor) {
  check_tensor(tensor, "the tensor");
  if (!tensor.device.is_cpu()) {
    fail(ErrorCode::unsupported, "only a CPU tensor can be permuted in place, not one on ",
         tensor.device);
  }
  if (tensor.dtype.is_nibble()) {
    fail(ErrorCode::invalid_type, "4-bit elements cannot be permuted in place");
  }
  if (!fills_its_memory(tensor)) {
    refuse("only a dense tensor can be permuted in place, but shape ", tensor.shape,
           " with byte strides ", tensor.strides, " has gaps, repeats or reversed axes");
  }
}

inplace::Phases plan_inplace(const TensorDesc& tensor, const Dims& axes, int threads) try {
  const TensorDesc result(permuted_shape(tensor.shape, axes), tensor.dtype);
  const Index bytes = result.dense_bytes();
  const auto workers =
      static_cast<int>(std::clamp<Index>(bytes / kMinBytesPerThread, 1, resolve_threads(threads)));
  if (bytes == 0) return {};
  return inplace::plan_phases(
      inplace::Permutation::of(lower_permute(tensor, result, axes).moves[0], tensor.dtype.width()),
      {workers, bytes / kScratchParts + workers * kScratchPerThread});
} catch (const std::bad_alloc&) {
  fail(ErrorCode::out_of_memory, "cannot allocate a plan");
}

[[gnu::noinline]] void permute_from_copy(const View& tensor, const View& result, const Dims& axes,
                                         Index bytes, int threads) {
  alignas(kLineBytes) std::byte on_stack[kMaxCopiedOnStack];
  const HostBuffer on_heap(bytes > kMaxCopiedOnStack ? bytes : 0, "a copy of the tensor");
  void* const copy = bytes > kMaxCopiedOnStack ? on_heap.data() : on_stack;
  if (bytes > 0) std::memcpy(copy, tensor.data, bytes);
  permute({copy, tensor}, result, axes, {.threads = threads});
}

}  // namespace

View permute_inplace(const View& tensor, const Dims& axes, int threads) {
  check_operand(tensor);
  View result(tensor.data, permuted_shape(tensor.shape, axes), tensor.dtype);
  const Index bytes = result.dense_bytes();
  if (tensor.data == nullptr && bytes != 0) refuse("the tensor's pointer is null");
  if (bytes <= kMaxCopiedBytes) {
    permute_from_copy(tensor, result, axes, bytes, threads);
    return result;
  }
  const inplace::Phases phases = plan_inplace(tensor, axes, threads);
  const HostBuffer scratch(phases.scratch_bytes(), "the scratch memory of a permutation in place");
  phases.run(static_cast<std::byte*>(tensor.data), scratch.data());
  return result;
}

Index inplace_scratch_bytes(const TensorDesc& tensor, const Dims& axes, int threads) {
  check_operand(tensor);
  const Index planned = plan_inplace(tensor, axes, threads).scratch_bytes();
  return tensor.dense_bytes() <= kMaxCopiedBytes ? tensor.dense_bytes() : planned;
}

}  // namespace reaxis
