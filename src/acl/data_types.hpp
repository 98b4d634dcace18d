#pragma once

#include <cstdint>
#include <string>

#include "acl/acl_base.h"
#include "reaxis/dtype.hpp"

namespace reaxis::acl {

/// The calls that take a type; a bit each.
enum Use : std::uint16_t {
  /// Also Stack and Repeat.
  kPermute = 1,
  /// Also ConstantPadNd.
  kCopy = 2,
  kShuffle = 4,
  kConfusion = 8,
  kFormatCast = 16,
  kWeight = 32,
  kCast = 64,
  kCat = 128,
  kSplit = 256,
  /// Also SliceV2 and Expand.
  kSlice = 512,
  kStridedSlice = 1024,
  kFlatten = 2048,
  kRoll = 4096,
};

/// "ACL_FLOAT16", or the number if there is no such type.
std::string name_of(aclDataType type);

/// 0 if unknown.
Index bits_of(aclDataType type);

/// The element that reaxis moves for `type`. Refuses unless the call takes it.
DType element_for(Use use, aclDataType type, const char* tensor_name);

/// The same element for a cast. Refuses a type that can only be moved.
DType number_of(aclDataType type);

/// The type in which PyTorch joins the two. Refuses if there is none.
aclDataType promoted(aclDataType a, aclDataType b);

/// Whether PyTorch lets a result of one type go to a tensor of the other: not from complex to
/// real, from floats to integers, or from numbers to bool.
bool can_hold_result(aclDataType result, aclDataType out);

}  // namespace reaxis::acl
