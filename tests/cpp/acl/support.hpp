#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <cstdlib>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "acl/acl.h"
#include "aclnn/aclnn_base.h"
#include "support/counting.hpp"

namespace reaxis::test {

using Shape = std::vector<int64_t>;

inline int64_t count_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

struct Description {
  aclDataType type = ACL_INT32;
  Shape strides{};
  int64_t offset = 0;
  int format = ACL_FORMAT_ND;
  /// By default, the view's shape.
  std::optional<Shape> storage{};
};

struct Tensor : std::unique_ptr<aclTensor, decltype(&aclDestroyTensor)> {
  Tensor(const Shape& shape, void* data = nullptr, const Description& more = {})
      : unique_ptr(nullptr, aclDestroyTensor) {
    const Shape storage = more.storage.value_or(shape);
    reset(aclCreateTensor(
        shape.data(), shape.size(), more.type, more.strides.empty() ? nullptr : more.strides.data(),
        more.offset, static_cast<aclFormat>(more.format), storage.data(), storage.size(), data));
  }
  operator aclTensor*() const { return get(); }
};

struct Ints : std::unique_ptr<aclIntArray, decltype(&aclDestroyIntArray)> {
  Ints(const Shape& values)
      : unique_ptr(aclCreateIntArray(values.data(), values.size()), aclDestroyIntArray) {}
  operator aclIntArray*() const { return get(); }
};

/// An `aclrtMalloc` block.
struct Block : std::unique_ptr<void, decltype(&aclrtFree)> {
  explicit Block(size_t bytes) : unique_ptr(nullptr, aclrtFree) {
    void* memory = nullptr;
    EXPECT_EQ(aclrtMalloc(&memory, bytes, ACL_MEM_MALLOC_HUGE_FIRST), ACL_SUCCESS);
    reset(memory);
  }
};

/// Names a chip while it lives.
struct OnChip {
  explicit OnChip(const char* chip) { setenv("REAXIS_ACL_CHIP", chip, 1); }
  ~OnChip() { unsetenv("REAXIS_ACL_CHIP"); }
};

/// Both phases of an operator; the status of the first that fails.
template <auto First, auto Second, class... Arguments>
aclnnStatus call(const Arguments&... arguments) {
  uint64_t workspace = 1;
  aclOpExecutor* executor = nullptr;
  const aclnnStatus status = First(arguments..., &workspace, &executor);
  if (status != ACLNN_SUCCESS) return status;
  return Second(workspace > 0 ? Block(workspace).get() : nullptr, workspace, executor, nullptr);
}

#define REAXIS_CALL(op, ...) (::reaxis::test::call<op##GetWorkspaceSize, op>(__VA_ARGS__))

/// Whether a call returned `expected`, and its message holds `words`.
inline testing::AssertionResult fails(int status, int expected, const std::string& words) {
  const char* recent = aclGetRecentErrMsg();
  const std::string message = recent == nullptr ? "" : recent;
  const std::string last = message.substr(message.rfind('\n', message.size() - 2) + 1);
  if (status == expected && last.find(words) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "status " << status << ", message: " << message;
}

}  // namespace reaxis::test
