// Inside, a failure is an exception. At the C boundary it becomes a status and a message.
#pragma once

#include <stdexcept>

#include "acl/acl.h"
#include "aclnn/acl_meta.h"
#include "core/fail.hpp"
#include "core/function_ref.hpp"

namespace reaxis::acl {

/// A failure for which CANN has a particular status.
class Refusal : public std::runtime_error {
 public:
  Refusal(int code, const std::string& message) : std::runtime_error(message), status(code) {}

  int status;
};

template <class... Parts>
[[noreturn, gnu::cold]] void reject(int status, const Parts&... parts) {
  throw Refusal(status, concat(parts...));
}

/// Returns the pointer, unless it is null.
template <class T>
T* required(T* pointer, const char* name, int status) {
  if (pointer == nullptr) reject(status, name, " is null");
  return pointer;
}

/// Run the body of an `aclrt` or of an `aclnn` function, and return its status. What reaxis itself
/// refuses counts as an invalid parameter. A failure is kept for `aclGetRecentErrMsg`.
aclError runtime_call(const char* function, FunctionRef<void()> body) noexcept;
aclnnStatus operator_call(const char* function, FunctionRef<void()> body) noexcept;

}  // namespace reaxis::acl
