#pragma once

#include <cstdint>
#include <string>

#include "acl/acl_base.h"
#include "reaxis/dtype.hpp"

namespace reaxis::acl {

/// The calls that take a type; a bit each.
enum Use : std::uint8_t {
  kPermute = 1,
  kCopy = 2,
  kShuffle = 4,
  kConfusion = 8,
  kFormatCast = 16,
  kWeight = 32,
};

/// "ACL_FLOAT16", or the number if there is no such type.
std::string name_of(aclDataType type);

/// 0 if unknown.
Index bits_of(aclDataType type);

/// The element that reaxis moves for `type`. Refuses unless the call takes it.
DType element_for(Use use, aclDataType type, const char* tensor_name);

}  // namespace reaxis::acl
