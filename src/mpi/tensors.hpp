// The tensors that move between ranks: their checks, their bytes, and local copies of them.
#pragma once

#include "reaxis/plan.hpp"

namespace reaxis::mpi {

/// Whether the two sets of strides put every element of the tile in the same place.
bool same_layout(const Dims& tile, const Dims& a, const Dims& b);

Index offset_of(const Dims& index, const Dims& strides);

/// The copy of a box between two sets of strides.
Problem box_copy(const Dims& box, const Dims& src_strides, const Dims& dst_strides, DType dtype);

/// Throws unless the tensor is in host memory and made of whole bytes that MPI can count.
void check_host_tensor(const TensorDesc& tensor, const char* name);

/// The bytes that a tensor spans, counted from its element at index 0.
Range span_of(const TensorDesc& tensor);

}  // namespace reaxis::mpi
