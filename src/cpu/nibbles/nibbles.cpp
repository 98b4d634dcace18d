#include "cpu/nibbles/nibbles.hpp"

#include "core/fail.hpp"

namespace reaxis::cpu {

std::unique_ptr<Executor> compile_nibbles(const Problem&, const PlanOptions&) {
  fail(ErrorCode::unsupported, "this build cannot move 4-bit elements");
}

}  // namespace reaxis::cpu
