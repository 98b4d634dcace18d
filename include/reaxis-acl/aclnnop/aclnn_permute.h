#ifndef REAXIS_ACLNN_PERMUTE_H
#define REAXIS_ACLNN_PERMUTE_H

#include "../aclnn/aclnn_base.h"

/* Axis i of out is axis dims[i] of self. */
REAXIS_ACL_API aclnnStatus aclnnPermuteGetWorkspaceSize(const aclTensor* self,
                                                        const aclIntArray* dims, aclTensor* out,
                                                        uint64_t* workspaceSize,
                                                        aclOpExecutor** executor);
REAXIS_ACL_API aclnnStatus aclnnPermute(void* workspace, uint64_t workspaceSize,
                                        aclOpExecutor* executor, aclrtStream stream);

#endif
