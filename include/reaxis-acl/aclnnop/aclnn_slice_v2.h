#ifndef REAXIS_ACLNN_SLICE_V2_H
#define REAXIS_ACLNN_SLICE_V2_H

#include "../aclnn/aclnn_base.h"

/* aclnnSlice along several axes. */
REAXIS_ACL_API aclnnStatus aclnnSliceV2GetWorkspaceSize(
    const aclTensor* self, const aclIntArray* starts, const aclIntArray* ends,
    const aclIntArray* axes, const aclIntArray* steps, aclTensor* out, uint64_t* workspaceSize,
    aclOpExecutor** executor);
REAXIS_ACL_API aclnnStatus aclnnSliceV2(void* workspace, uint64_t workspaceSize,
                                        aclOpExecutor* executor, aclrtStream stream);

#endif
