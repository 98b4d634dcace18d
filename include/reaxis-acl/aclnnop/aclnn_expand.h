#ifndef REAXIS_ACLNN_EXPAND_H
#define REAXIS_ACLNN_EXPAND_H

#include "../aclnn/aclnn_base.h"

/* Broadcasts self to size, in which -1 keeps an extent. */
REAXIS_ACL_API aclnnStatus aclnnExpandGetWorkspaceSize(const aclTensor* self,
                                                       const aclIntArray* size, aclTensor* out,
                                                       uint64_t* workspaceSize,
                                                       aclOpExecutor** executor);
REAXIS_ACL_API aclnnStatus aclnnExpand(void* workspace, uint64_t workspaceSize,
                                       aclOpExecutor* executor, aclrtStream stream);

#endif
