#ifndef REAXIS_ACLNN_CONSTANT_PAD_ND_H
#define REAXIS_ACLNN_CONSTANT_PAD_ND_H

#include "../aclnn/aclnn_base.h"

/* pad holds a count before and one after for each axis, the last axis first. Negative ones crop. */
REAXIS_ACL_API aclnnStatus aclnnConstantPadNdGetWorkspaceSize(
    const aclTensor* self, const aclIntArray* pad, const aclScalar* value, aclTensor* out,
    uint64_t* workspaceSize, aclOpExecutor** executor);
REAXIS_ACL_API aclnnStatus aclnnConstantPadNd(void* workspace, uint64_t workspaceSize,
                                              aclOpExecutor* executor, aclrtStream stream);

#endif
