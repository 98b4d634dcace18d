#ifndef REAXIS_ACLNN_STRIDED_SLICE_H
#define REAXIS_ACLNN_STRIDED_SLICE_H

#include "../aclnn/aclnn_base.h"

/* TensorFlow's strided_slice. Bit i of a mask is about entry i of the arrays. */
REAXIS_ACL_API aclnnStatus aclnnStridedSliceGetWorkspaceSize(
    const aclTensor* self, const aclIntArray* begin, const aclIntArray* end,
    const aclIntArray* strides, int64_t beginMask, int64_t endMask, int64_t ellipsisMask,
    int64_t newAxisMask, int64_t shrinkAxisMask, aclTensor* out, uint64_t* workspaceSize,
    aclOpExecutor** executor);
REAXIS_ACL_API aclnnStatus aclnnStridedSlice(void* workspace, uint64_t workspaceSize,
                                             aclOpExecutor* executor, aclrtStream stream);

#endif
