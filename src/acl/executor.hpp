// The two phases that all operators share.
#pragma once

#include <optional>

#include "acl/boundary.hpp"
#include "acl/tensor.hpp"
#include "reaxis/plan.hpp"

namespace reaxis::acl {

/// The plans of one call, and the tensors whose addresses they run on.
class Launch {
 public:
  /// Moves nothing.
  Launch() = default;
  /// The problem's offsets count from the first element of each operand's view.
  Launch(const Operand& src, const Operand& dst, const Problem& problem);
  /// Two problems with a dense buffer between them, where no single one can do the job.
  Launch(const Operand& src, const Operand& dst, Problem to_buffer, Problem from_buffer);

  void run() const;

  /// Why CANN would not repeat this launch; null if it would.
  const char* unrepeatable = nullptr;

 private:
  struct Side {
    const char* name = nullptr;
    aclTensor::Address address;
    Range bytes;

    /// The tensor's address as it is now, unless `bytes` leave its block.
    [[nodiscard]] void* checked_address() const;
  };

  void bind(const Operand& src, Problem& reading, const Operand& dst, Problem& writing);

  Side src_;
  Side dst_;
  std::optional<Plan> first_;
  std::optional<Plan> second_;
};

aclnnStatus first_phase(const char* function, uint64_t* workspace_size, aclOpExecutor** executor,
                        FunctionRef<Launch()> plan) noexcept;

aclnnStatus second_phase(const char* function, void* workspace, uint64_t workspace_size,
                         aclOpExecutor* executor, aclrtStream stream) noexcept;

}  // namespace reaxis::acl
