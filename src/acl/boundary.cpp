#include "acl/boundary.hpp"

#include <cstdio>
#include <cstring>
#include <new>

namespace reaxis::acl {
namespace {

// The statuses of failures that CANN has no rule for.
struct Statuses {
  int invalid;
  int out_of_memory;
  int internal;
};

// Fixed arrays: recording cannot fail, needs no clean-up, and works in a static's destructor.
struct Messages {
  static constexpr std::size_t kLineBytes = 1024;
  static constexpr std::size_t kTextBytes = 4 * kLineBytes;

  char pending[kTextBytes];
  char handed_out[kTextBytes];
};
thread_local Messages messages;

int record(const char* function, int status, const char* cause) noexcept {
  char line[Messages::kLineBytes];
  std::snprintf(line, sizeof line, "%s failed with %d: %s", function, status, cause);
  // The oldest lines make room.
  const char* kept = messages.pending;
  while (std::strlen(kept) + std::strlen(line) + 2 > Messages::kTextBytes) {
    kept = std::strchr(kept, '\n') + 1;
  }
  const std::size_t used = std::strlen(kept);
  std::memmove(messages.pending, kept, used);
  std::snprintf(messages.pending + used, Messages::kTextBytes - used, "%s\n", line);
  return status;
}

int call(const char* function, Statuses statuses, FunctionRef<void()> body) noexcept {
  try {
    body();
    return ACL_SUCCESS;
  } catch (const Refusal& refusal) {
    return record(function, refusal.status, refusal.what());
  } catch (const Error& error) {
    const bool no_memory = error.code() == ErrorCode::out_of_memory;
    return record(function, no_memory ? statuses.out_of_memory : statuses.invalid, error.what());
  } catch (const std::bad_alloc&) {
    return record(function, statuses.out_of_memory, "out of memory");
  } catch (const std::exception& error) {
    return record(function, statuses.internal, error.what());
  } catch (...) {
    return record(function, statuses.internal, "an exception of unknown type");
  }
}

}  // namespace

aclError runtime_call(const char* function, FunctionRef<void()> body) noexcept {
  return call(function,
              {ACL_ERROR_INVALID_PARAM, ACL_ERROR_RT_MEMORY_ALLOCATION, ACL_ERROR_INTERNAL_ERROR},
              body);
}

aclnnStatus operator_call(const char* function, FunctionRef<void()> body) noexcept {
  return call(function, {ACLNN_ERR_PARAM_INVALID, ACLNN_ERR_INNER, ACLNN_ERR_INNER}, body);
}

}  // namespace reaxis::acl

const char* aclGetRecentErrMsg() {
  auto& [pending, handed_out] = reaxis::acl::messages;
  if (pending[0] == '\0') return nullptr;
  std::memcpy(handed_out, pending, sizeof pending);
  pending[0] = '\0';
  return handed_out;
}
