#include "acl/executor.hpp"

#include "acl/handles.hpp"
#include "acl/runtime.hpp"

namespace reaxis::acl {
namespace {

struct Executor {
  explicit Executor(Launch described) : launch(std::move(described)) { launch.plan(); }

  Launch launch;
  std::atomic<bool> repeatable{false};
};

Handles<std::shared_ptr<Executor>>& executors() {
  return lasting<Handles<std::shared_ptr<Executor>>>();
}

[[noreturn]] void reject_stale(int status) {
  reject(status,
         "executor has been freed: by aclDestroyAclOpExecutor, or by its first run since "
         "aclSetAclOpExecutorRepeatable was not called");
}

// A stale executor gets the status of a null one.
std::shared_ptr<Executor> executor_of(aclOpExecutor* handle, int status) {
  auto found = executors().find(required(handle, "executor", status));
  if (!found) reject_stale(status);
  return *std::move(found);
}

aclnnStatus rebind(const char* function, aclOpExecutor* executor, aclTensor* tensor, void* addr) {
  return operator_call(function, [&] {
    executor_of(executor, ACLNN_ERR_INNER_NULLPTR);
    *tensor_of(tensor, "tensor", ACLNN_ERR_INNER_NULLPTR)->address = addr;
  });
}

aclnnStatus rebind(const char* function, aclOpExecutor* executor, size_t index,
                   const aclTensorList* list, void* addr) {
  return operator_call(function, [&] {
    executor_of(executor, ACLNN_ERR_INNER_NULLPTR);
    const auto& members = required(list, "tensors", ACLNN_ERR_INNER_NULLPTR)->tensors;
    if (index >= members.size()) {
      refuse("relativeIndex is ", index, ", but the list has ", members.size(), " tensors");
    }
    *tensor_of(members[index], "the tensor", ACLNN_ERR_INNER_NULLPTR)->address = addr;
  });
}

}  // namespace

aclnnStatus first_phase(const char* function, uint64_t* workspace_size, aclOpExecutor** executor,
                        FunctionRef<Launch()> plan) noexcept {
  return operator_call(function, [&] {
    required(workspace_size, "workspaceSize", ACLNN_ERR_PARAM_NULLPTR);
    required(executor, "executor", ACLNN_ERR_PARAM_NULLPTR);
    auto made = std::make_shared<Executor>(plan());
    *workspace_size = made->launch.workspace_bytes();
    *executor = static_cast<aclOpExecutor*>(executors().add(std::move(made)));
  });
}

aclnnStatus second_phase(const char* function, void* workspace, uint64_t workspace_size,
                         aclOpExecutor* executor, aclrtStream stream) noexcept {
  return operator_call(function, [&] {
    const std::shared_ptr<Executor> held = executor_of(executor, ACLNN_ERR_PARAM_NULLPTR);
    if (!held->repeatable && !executors().remove(executor)) reject_stale(ACLNN_ERR_PARAM_NULLPTR);
    if (workspace == nullptr && workspace_size > 0) {
      reject(ACLNN_ERR_PARAM_NULLPTR, "workspace is null, but workspaceSize is ", workspace_size);
    }
    check_stream(stream, ACLNN_ERR_RUNTIME_ERROR);
    held->launch.run({static_cast<std::byte*>(workspace), workspace_size});
  });
}

}  // namespace reaxis::acl

using namespace reaxis::acl;

aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor* executor) {
  return operator_call(__func__, [&] {
    const auto held = executor_of(executor, ACLNN_ERR_INNER_NULLPTR);
    if (const char* why = held->launch.unrepeatable) {
      reject(ACLNN_ERR_INNER, "this executor cannot be repeated: ", why);
    }
    held->repeatable = true;
  });
}

aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor* executor) {
  return operator_call(__func__, [&] {
    required(executor, "executor", ACLNN_ERR_INNER_NULLPTR);
    if (!executors().remove(executor)) reject_stale(ACLNN_ERR_INNER_NULLPTR);
  });
}

// Each of these calls has three names, and each name two spellings.
#define REAXIS_REBINDERS(prefix, side)                                                     \
  aclnnStatus prefix##Set##side##Addr(aclOpExecutor* executor, size_t /*index*/,           \
                                      aclTensor* tensor, void* addr) {                     \
    return rebind(__func__, executor, tensor, addr);                                       \
  }                                                                                        \
  aclnnStatus prefix##SetDynamic##side##Addr(aclOpExecutor* executor, size_t /*irIndex*/,  \
                                             size_t relativeIndex, aclTensorList* tensors, \
                                             void* addr) {                                 \
    return rebind(__func__, executor, relativeIndex, tensors, addr);                       \
  }

REAXIS_REBINDERS(acl, Tensor)
REAXIS_REBINDERS(acl, InputTensor)
REAXIS_REBINDERS(acl, OutputTensor)
REAXIS_REBINDERS(Acl, Tensor)
REAXIS_REBINDERS(Acl, InputTensor)
REAXIS_REBINDERS(Acl, OutputTensor)
