#ifndef REAXIS_ACLNN_STACK_H
#define REAXIS_ACLNN_STACK_H

#include "../aclnn/aclnn_base.h"

/* Joins the tensors along a new axis dim. Types are treated as by aclnnCat. */
REAXIS_ACL_API aclnnStatus aclnnStackGetWorkspaceSize(const aclTensorList* tensors, int64_t dim,
                                                      aclTensor* out, uint64_t* workspaceSize,
                                                      aclOpExecutor** executor);
REAXIS_ACL_API aclnnStatus aclnnStack(void* workspace, uint64_t workspaceSize,
                                      aclOpExecutor* executor, aclrtStream stream);

#endif
