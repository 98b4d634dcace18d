#include "acl/executor.hpp"

#include "acl/handles.hpp"
#include "acl/runtime.hpp"
#include "core/checks.hpp"
#include "core/host_buffer.hpp"

namespace reaxis::acl {
namespace {

struct Executor {
  explicit Executor(Launch planned) : launch(std::move(planned)) {}

  const Launch launch;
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

void add_offset(Problem& problem, Index Move::*side, const Operand& operand) {
  const Index width = problem.src_dtype.width();
  if (operand->offset < 0 || operand->offset >= kMaxOffset / width) {
    reject(ACLNN_ERR_INNER_NULLPTR, operand.name(), " reaches outside its storage: its offset is ",
           operand->offset);
  }
  for (Move& move : problem.moves) move.*side += operand->offset * width;
}

// CANN programs go through the first phase at every call.
Plan plan_for(const Problem& problem) { return cached_plan(problem, {.effort = Effort::settle}); }

aclnnStatus rebind(const char* function, aclOpExecutor* executor, aclTensor* tensor, void* addr) {
  return operator_call(function, [&] {
    executor_of(executor, ACLNN_ERR_INNER_NULLPTR);
    *required(tensor, "tensor", ACLNN_ERR_INNER_NULLPTR)->address = addr;
  });
}

}  // namespace

Launch::Launch(const Operand& src, const Operand& dst, const Problem& problem) {
  Problem placed = problem;
  bind(src, placed, dst, placed);
  first_ = plan_for(placed);
}

Launch::Launch(const Operand& src, const Operand& dst, Problem to_buffer, Problem from_buffer) {
  bind(src, to_buffer, dst, from_buffer);
  first_ = plan_for(to_buffer);
  second_ = plan_for(from_buffer);
}

// An address may still be null here: CANN lets a program plan first and bind memory later.
void Launch::bind(const Operand& src, Problem& reading, const Operand& dst, Problem& writing) {
  add_offset(reading, &Move::src_offset, src);
  add_offset(writing, &Move::dst_offset, dst);
  src_ = {src.name(), src->address, source_bytes(reading)};
  dst_ = {dst.name(), dst->address, destination_bytes(writing)};
  for (const Side* side : {&src_, &dst_}) (void)side->checked_address();
}

void* Launch::Side::checked_address() const {
  void* base = *address;
  check_block(base, bytes, name, ACLNN_ERR_INNER_NULLPTR);
  return base;
}

void Launch::run() const {
  if (!first_) return;
  const auto address_of = [](const Side& side) {
    void* base = side.checked_address();
    if (base == nullptr) reject(ACLNN_ERR_PARAM_NULLPTR, "the address of ", side.name, " is null");
    return base;
  };
  const void* src = address_of(src_);
  void* dst = address_of(dst_);
  if (!second_) return first_->run(src, dst);
  const HostBuffer buffer(destination_bytes(first_->problem()).end, "a dense copy of a view");
  first_->run(src, buffer.data());
  second_->run(buffer.data(), dst);
}

aclnnStatus first_phase(const char* function, uint64_t* workspace_size, aclOpExecutor** executor,
                        FunctionRef<Launch()> plan) noexcept {
  return operator_call(function, [&] {
    required(workspace_size, "workspaceSize", ACLNN_ERR_PARAM_NULLPTR);
    required(executor, "executor", ACLNN_ERR_PARAM_NULLPTR);
    *executor = static_cast<aclOpExecutor*>(executors().add(std::make_shared<Executor>(plan())));
    // Plans use their threads' own scratch, which stays in cache from call to call.
    *workspace_size = 0;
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
    held->launch.run();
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

aclnnStatus aclSetTensorAddr(aclOpExecutor* executor, size_t /*index*/, aclTensor* tensor,
                             void* addr) {
  return rebind(__func__, executor, tensor, addr);
}

aclnnStatus aclSetInputTensorAddr(aclOpExecutor* executor, size_t /*index*/, aclTensor* tensor,
                                  void* addr) {
  return rebind(__func__, executor, tensor, addr);
}

aclnnStatus aclSetOutputTensorAddr(aclOpExecutor* executor, size_t /*index*/, aclTensor* tensor,
                                   void* addr) {
  return rebind(__func__, executor, tensor, addr);
}

aclnnStatus AclSetTensorAddr(aclOpExecutor* executor, size_t /*index*/, aclTensor* tensor,
                             void* addr) {
  return rebind(__func__, executor, tensor, addr);
}

aclnnStatus AclSetInputTensorAddr(aclOpExecutor* executor, size_t /*index*/, aclTensor* tensor,
                                  void* addr) {
  return rebind(__func__, executor, tensor, addr);
}

aclnnStatus AclSetOutputTensorAddr(aclOpExecutor* executor, size_t /*index*/, aclTensor* tensor,
                                   void* addr) {
  return rebind(__func__, executor, tensor, addr);
}
