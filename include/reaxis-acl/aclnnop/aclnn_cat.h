#ifndef REAXIS_ACLNN_CAT_H
#define REAXIS_ACLNN_CAT_H

#include "../aclnn/aclnn_base.h"

/* Joins the tensors along dim. Their types are promoted as in PyTorch, and cast to that of out. */
REAXIS_ACL_API aclnnStatus aclnnCatGetWorkspaceSize(const aclTensorList* tensors, int64_t dim,
                                                    aclTensor* out, uint64_t* workspaceSize,
                                                    aclOpExecutor** executor);
REAXIS_ACL_API aclnnStatus aclnnCat(void* workspace, uint64_t workspaceSize,
                                    aclOpExecutor* executor, aclrtStream stream);

#endif
