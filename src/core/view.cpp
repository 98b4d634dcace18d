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
