#ifndef REAXIS_ACLNN_CONFUSION_TRANSPOSE_H
#define REAXIS_ACLNN_CONFUSION_TRANSPOSE_H

#include "../aclnn/aclnn_base.h"

/* Permutes and then reshapes if transposeFirst is true; otherwise reshapes and then permutes. */
REAXIS_ACL_API aclnnStatus aclnnConfusionTransposeGetWorkspaceSize(
    const aclTensor* x, const aclIntArray* perm, const aclIntArray* shape, bool transposeFirst,
    aclTensor* out, uint64_t* workspaceSize, aclOpExecutor** executor);
REAXIS_ACL_API aclnnStatus aclnnConfusionTranspose(void* workspace, uint64_t workspaceSize,
                                                   aclOpExecutor* executor, aclrtStream stream);

#endif
