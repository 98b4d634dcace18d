// What the operators need of the runtime.
#pragma once

#include "acl/acl.h"
#include "reaxis/move.hpp"

namespace reaxis::acl {

/// Rejects with `status` unless the stream is live or the default one.
void check_stream(aclrtStream stream, int status);

/// Rejects with `status` if `base` lies in an allocated block and `bytes`, counted from it, do not.
/// Other memory is the program's own, and its size is unknown.
void check_block(const void* base, Range bytes, const char* name, int status);

}  // namespace reaxis::acl
