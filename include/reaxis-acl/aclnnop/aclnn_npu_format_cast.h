#ifndef REAXIS_ACLNN_NPU_FORMAT_CAST_H
#define REAXIS_ACLNN_NPU_FORMAT_CAST_H

#include "../aclnn/aclnn_base.h"

/* The storage shape and the format of the result. A block is 32 bytes of additionalDtype, or of the
 * source's dtype if that is -1. The caller frees dstShape with delete[]. */
REAXIS_ACL_API aclnnStatus aclnnNpuFormatCastCalculateSizeAndFormat(
    const aclTensor* srcTensor, int dstFormat, int additionalDtype, int64_t** dstShape,
    uint64_t* dstShapeSize, int* actualFormat);

/* A tensor in a blocked format has its logical shape as the view, and the blocked one as storage.
 */
REAXIS_ACL_API aclnnStatus aclnnNpuFormatCastGetWorkspaceSize(const aclTensor* srcTensor,
                                                              aclTensor* dstTensor,
                                                              uint64_t* workspaceSize,
                                                              aclOpExecutor** executor);
REAXIS_ACL_API aclnnStatus aclnnNpuFormatCast(void* workspace, uint64_t workspaceSize,
                                              aclOpExecutor* executor, aclrtStream stream);

#endif
