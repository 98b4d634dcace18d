#ifndef REAXIS_ACLNN_ROLL_H
#define REAXIS_ACLNN_ROLL_H

#include "../aclnn/aclnn_base.h"

/* Rotates x along dims; without dims, rotates its elements as one row. */
REAXIS_ACL_API aclnnStatus aclnnRollGetWorkspaceSize(const aclTensor* x, const aclIntArray* shifts,
                                                     const aclIntArray* dims, aclTensor* out,
                                                     uint64_t* workspaceSize,
                                                     aclOpExecutor** executor);
REAXIS_ACL_API aclnnStatus aclnnRoll(void* workspace, uint64_t workspaceSize,
                                     aclOpExecutor* executor, aclrtStream stream);

#endif
