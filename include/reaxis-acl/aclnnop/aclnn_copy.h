#ifndef REAXIS_ACLNN_COPY_H
#define REAXIS_ACLNN_COPY_H

#include "../aclnn/aclnn_base.h"

/* Copies src into selfRef, broadcast and cast if need be. */
REAXIS_ACL_API aclnnStatus aclnnInplaceCopyGetWorkspaceSize(aclTensor* selfRef,
                                                            const aclTensor* src,
                                                            uint64_t* workspaceSize,
                                                            aclOpExecutor** executor);
REAXIS_ACL_API aclnnStatus aclnnInplaceCopy(void* workspace, uint64_t workspaceSize,
                                            aclOpExecutor* executor, aclrtStream stream);

#endif
