#ifndef REAXIS_ACLNN_CAST_H
#define REAXIS_ACLNN_CAST_H

#include "../aclnn/aclnn_base.h"

/* PyTorch's `to`. out must have the type dtype. */
REAXIS_ACL_API aclnnStatus aclnnCastGetWorkspaceSize(const aclTensor* self, aclDataType dtype,
                                                     aclTensor* out, uint64_t* workspaceSize,
                                                     aclOpExecutor** executor);
REAXIS_ACL_API aclnnStatus aclnnCast(void* workspace, uint64_t workspaceSize,
                                     aclOpExecutor* executor, aclrtStream stream);

#endif
