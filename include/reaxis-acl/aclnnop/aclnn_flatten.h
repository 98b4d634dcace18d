#ifndef REAXIS_ACLNN_FLATTEN_H
#define REAXIS_ACLNN_FLATTEN_H

#include "../aclnn/aclnn_base.h"

/* To a matrix: the axes before axis are its rows, and the rest its columns. */
REAXIS_ACL_API aclnnStatus aclnnFlattenGetWorkspaceSize(const aclTensor* self, int64_t axis,
                                                        aclTensor* out, uint64_t* workspaceSize,
                                                        aclOpExecutor** executor);
REAXIS_ACL_API aclnnStatus aclnnFlatten(void* workspace, uint64_t workspaceSize,
                                        aclOpExecutor* executor, aclrtStream stream);

#endif
