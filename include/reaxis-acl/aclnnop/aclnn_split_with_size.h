#ifndef REAXIS_ACLNN_SPLIT_WITH_SIZE_H
#define REAXIS_ACLNN_SPLIT_WITH_SIZE_H

#include "../aclnn/aclnn_base.h"

/* Cuts dim into parts of these sizes. */
REAXIS_ACL_API aclnnStatus aclnnSplitWithSizeGetWorkspaceSize(const aclTensor* self,
                                                              const aclIntArray* splitSize,
                                                              int64_t dim, aclTensorList* out,
                                                              uint64_t* workspaceSize,
                                                              aclOpExecutor** executor);
REAXIS_ACL_API aclnnStatus aclnnSplitWithSize(void* workspace, uint64_t workspaceSize,
                                              aclOpExecutor* executor, aclrtStream stream);

#endif
