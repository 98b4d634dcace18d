#include "reaxis/view.hpp"

#include "core/checks.hpp"
#include "core/fail.hpp"
#include "core/integer.hpp"
#include "core/overlap.hpp"

namespace reaxis {
namespace {

// In the unit of strides. Sizes that 64 bits hold but `kMaxOffset` does not are refused too.
Index checked_size(const Dims& shape, DType dtype) {
  check_dtype(dtype);
  Index size = 0;
  if (__builtin_mul_overflow(element_count(shape), dtype.width(), &size) || size >= kMaxOffset) {
    refuse("shape ", shape, " of ", dtype, " is too large: its size overflows the limit of 2^60");
  }
  return size;
}

// Below these, no size or offset can overflow.
constexpr Index kFewElements = Index{1} << 24;
constexpr Index kSmallStride = Index{1} << 32;

// The usual tensor, cleared in one pass: for a tiny one the full checks take longer than its move.
template <bool kMustBeDense>
bool is_small(const TensorDesc& tensor) {
  const Index bits = tensor.dtype.bits;
  if (tensor.strides.size() != tensor.rank() || bits <= 0 || bits >= kFewElements ||
      bits % 8 != 0) {
    return false;
  }
  Index count = 1;
  for (int axis = tensor.rank() - 1; axis >= 0; --axis) {
    const Index extent = tensor.shape[axis];
    const Index stride = tensor.strides[axis];
    const bool fits = kMustBeDense ? stride == count * (bits / 8)
                                   : stride > -kSmallStride && stride < kSmallStride;
    if (!fits || extent <= 0 || extent >= kFewElements || (count *= extent) >= kFewElements) {
      return false;
    }
  }
  return true;
}

}  // namespace

std::string to_string(Device device) {
  return device.is_cpu() ? "cpu" : concat("cuda:", device.index);
}

Dims dense_strides(const Dims& shape, DType dtype) {
  const bool empty = checked_size(shape, dtype) == 0;
  Dims strides = shape;
  Index stride = dtype.width();
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    if (!empty) stride *= shape[axis];
  }
  return strides;
}

Index TensorDesc::dense_bytes() const {
  const Index size = checked_size(shape, dtype);
  return dtype.is_nibble() ? ceil_div(size, 2) : size;
}

bool TensorDesc::is_dense() const {
  if (checked_size(shape, dtype) == 0) return true;
  Index stride = dtype.width();
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != stride) return false;
    stride *= shape[axis];
  }
  return true;
}

void check_tensor(const TensorDesc& tensor, const char* name) {
  if (is_small<false>(tensor)) return;
  if (tensor.strides.size() != tensor.rank()) {
    refuse(name, " has shape ", tensor.shape, " but strides ", tensor.strides,
           ": each axis needs one stride");
  }
  if (checked_size(tensor.shape, tensor.dtype) == 0) return;
  Index reach = tensor.dtype.width();
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (!extend_reach(reach, tensor.shape[axis], tensor.strides[axis])) {
      refuse(name, " has shape ", tensor.shape, " and strides ", tensor.strides,
             ": its offsets overflow the limit of 2^60");
    }
  }
}

void check_destination(const TensorDesc& tensor, const char* name) {
  if (is_small<true>(tensor)) return;
  check_tensor(tensor, name);
  if (tensor.is_dense()) return;
  Axes axes;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    axes.push_back({tensor.shape[axis], 0, tensor.strides[axis]});
  }
  const Overlap overlap = destination_overlap(axes, tensor.dtype.width());
  if (overlap == Overlap::none) return;
  refuse(name, overlap == Overlap::found ? " overlaps itself" : " may overlap itself", ": shape ",
         tensor.shape, " with strides ", tensor.strides,
         overlap == Overlap::found ? " puts two elements in the same place"
                                   : " interleaves too intricately to check");
}

}  // namespace reaxis
