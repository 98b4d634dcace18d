#ifndef REAXIS_ACLNN_SPLIT_TENSOR_H
#define REAXIS_ACLNN_SPLIT_TENSOR_H

#include "../aclnn/aclnn_base.h"

/* Cuts dim into parts of splitSections positions; the last may be shorter. */
REAXIS_ACL_API aclnnStatus aclnnSplitTensorGetWorkspaceSize(const aclTensor* self,
                                                            uint64_t splitSections, int64_t dim,
                                                            aclTensorList* out,
                                                            uint64_t* workspaceSize,
                                                            aclOpExecutor** executor);
REAXIS_ACL_API aclnnStatus aclnnSplitTensor(void* workspace, uint64_t workspaceSize,
                                            aclOpExecutor* executor, aclrtStream stream);

#endif
