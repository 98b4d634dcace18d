#include "cuda/backend.hpp"

#include "core/fail.hpp"

namespace reaxis::cuda {

std::unique_ptr<Executor> compile(const Problem& /*problem*/, const PlanOptions& /*options*/) {
  fail(ErrorCode::unsupported, "this build of reaxis has no CUDA support");
}

void with_temporary(Index /*bytes*/, Device /*device*/, void* /*stream*/,
                    FunctionRef<void(void*)> /*use*/) {
  fail(ErrorCode::unsupported, "this build of reaxis has no CUDA support");
}

}  // namespace reaxis::cuda
