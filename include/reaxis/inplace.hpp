// Permuting a tensor within its own memory, for when a second copy would not fit.
#pragma once

#include <type_traits>

#include "reaxis/view.hpp"

namespace reaxis {

/// Reorders the axes of a CPU tensor whose elements fill their memory without gaps, in any order of
/// axes, and returns the same memory as a row-major view of the permuted shape. All scratch memory
/// is taken before the first byte moves, so the data is whole if this throws.
///
/// `threads` is the most to use; 0 means `num_threads()`.
REAXIS_API View permute_inplace(const View& tensor, const Dims& axes, int threads = 0);

/// A row-major buffer: `permute_inplace(matrix, {rows, columns}, {1, 0})`.
template <class T>
requires(!std::is_void_v<T>) View
    permute_inplace(T* data, const Dims& shape, const Dims& axes, int threads = 0) {
  return permute_inplace(View(data, shape), axes, threads);
}

/// The scratch memory that `permute_inplace` takes: at most 2% of the tensor plus 4 MiB per thread.
[[nodiscard]] REAXIS_API Index inplace_scratch_bytes(const TensorDesc& tensor, const Dims& axes,
                                                     int threads = 0);

}  // namespace reaxis
