#ifndef REAXIS_ACLNN_REPEAT_H
#define REAXIS_ACLNN_REPEAT_H

#include "../aclnn/aclnn_base.h"

/* Tiles self. repeats may add leading axes. */
REAXIS_ACL_API aclnnStatus aclnnRepeatGetWorkspaceSize(const aclTensor* self,
                                                       const aclIntArray* repeats, aclTensor* out,
                                                       uint64_t* workspaceSize,
                                                       aclOpExecutor** executor);
REAXIS_ACL_API aclnnStatus aclnnRepeat(void* workspace, uint64_t workspaceSize,
                                       aclOpExecutor* executor, aclrtStream stream);

#endif
