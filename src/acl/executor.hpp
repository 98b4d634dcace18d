// The two phases that all operators share.
#pragma once

#include "acl/boundary.hpp"
#include "acl/launch.hpp"

namespace reaxis::acl {

aclnnStatus first_phase(const char* function, uint64_t* workspace_size, aclOpExecutor** executor,
                        FunctionRef<Launch()> plan) noexcept;

aclnnStatus second_phase(const char* function, void* workspace, uint64_t workspace_size,
                         aclOpExecutor* executor, aclrtStream stream) noexcept;

}  // namespace reaxis::acl

/// Defines an operator's second phase, which is the same for all.
#define REAXIS_SECOND_PHASE(name)                                                        \
  aclnnStatus name(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,     \
                   aclrtStream stream) {                                                 \
    return reaxis::acl::second_phase(#name, workspace, workspaceSize, executor, stream); \
  }
