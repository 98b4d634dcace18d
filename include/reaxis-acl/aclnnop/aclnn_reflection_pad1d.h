#ifndef REAXIS_ACLNN_REFLECTION_PAD1D_H
#define REAXIS_ACLNN_REFLECTION_PAD1D_H

#include "../aclnn/aclnn_base.h"

/* padding holds a count before and one after for the last axis. */
REAXIS_ACL_API aclnnStatus aclnnReflectionPad1dGetWorkspaceSize(const aclTensor* self,
                                                                const aclIntArray* padding,
                                                                aclTensor* out,
                                                                uint64_t* workspaceSize,
                                                                aclOpExecutor** executor);
REAXIS_ACL_API aclnnStatus aclnnReflectionPad1d(void* workspace, uint64_t workspaceSize,
                                                aclOpExecutor* executor, aclrtStream stream);

#endif
