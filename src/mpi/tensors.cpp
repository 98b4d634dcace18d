#include "mpi/tensors.hpp"

#include "core/fail.hpp"
#include "mpi/channel.hpp"

namespace reaxis::mpi {

bool same_layout(const Dims& tile, const Dims& a, const Dims& b) {
  for (int axis = 0; axis < tile.size(); ++axis) {
    if (tile[axis] != 1 && a[axis] != b[axis]) return false;
  }
  return true;
}

Index offset_of(const Dims& index, const Dims& strides) {
  Index offset = 0;
  for (int axis = 0; axis < index.size(); ++axis) offset += index[axis] * strides[axis];
  return offset;
}

Problem box_copy(const Dims& box, const Dims& src_strides, const Dims& dst_strides, DType dtype) {
  Move move;
  for (int axis = 0; axis < box.size(); ++axis) {
    move.axes.push_back({box[axis], src_strides[axis], dst_strides[axis]});
  }
  return {{move}, dtype, dtype};
}

void check_host_tensor(const TensorDesc& tensor, const char* name) {
  if (!tensor.device.is_cpu()) {
    fail(ErrorCode::unsupported, name, " is on ", tensor.device,
         ", but only host memory can move between ranks; copy it to the CPU first");
  }
  check_tensor(tensor, name);
  if (tensor.dtype.is_nibble()) {
    fail(ErrorCode::unsupported, name, " has 4-bit elements; move the bytes that hold them");
  }
  if (tensor.dtype.width() > kMaxMessageBytes) {
    fail(ErrorCode::unsupported, name, " has elements of ", tensor.dtype.width(),
         " bytes, but the limit is 2^30");
  }
}

Range span_of(const TensorDesc& tensor) {
  if (tensor.dense_bytes() == 0) return {};
  return source_bytes(box_copy(tensor.shape, tensor.strides, tensor.strides, tensor.dtype));
}

}  // namespace reaxis::mpi
