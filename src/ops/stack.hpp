#pragma once

#include "ops/kind.hpp"

namespace reaxis::ops {

/// The shape of the tensor whose first axis runs over `items`. Throws unless they are alike.
Dims stacked_shape(Tensors items);

/// Lowers a rearrangement of that tensor, an item at a time.
void lower_stacked(Tensors items, const TensorDesc& dst, const Rearrangement& rearrangement,
                   AddPart add);

}  // namespace reaxis::ops
