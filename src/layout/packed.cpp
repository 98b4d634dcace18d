// Arrays whose items each hold several 4-bit elements.
#include "core/fail.hpp"
#include "reaxis/layout.hpp"

namespace reaxis {

TensorDesc as_nibbles(const TensorDesc& packed, const char* name) {
  check_tensor(packed, name);
  if (packed.shape.empty()) refuse("bits=4 packs along the last axis, but ", name, " has rank 0");
  const Index item_bytes = packed.dtype.width();
  if (packed.strides.back() != item_bytes && packed.shape.back() > 1 && packed.dense_bytes() > 0) {
    refuse("with bits=4 the last axis of ", name, " must be contiguous, but its items of ",
           item_bytes, " bytes are ", packed.strides.back(), " bytes apart");
  }
  TensorDesc nibbles(packed.shape, packed.strides, kNibble, packed.device);
  nibbles.shape.back() = element_count({packed.shape.back(), 2 * item_bytes});
  for (Index& stride : nibbles.strides) {
    // Only a stride that is never taken can overflow.
    if (__builtin_mul_overflow(stride, 2, &stride)) stride = 0;
  }
  nibbles.strides.back() = 1;
  return nibbles;
}

Dims packed_shape(const Dims& nibbles, DType item) {
  const Index per_item = item.bits / kNibble.bits;
  if (nibbles.empty() || per_item < 1 || nibbles.back() % per_item != 0) {
    refuse("the result has shape ", nibbles, " in 4-bit elements, and its last axis does not fill ",
           "whole items of ", item, ", which hold ", per_item, " each");
  }
  Dims shape = nibbles;
  shape.back() /= per_item;
  return shape;
}

}  // namespace reaxis
