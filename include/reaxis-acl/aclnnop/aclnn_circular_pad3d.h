#ifndef REAXIS_ACLNN_CIRCULAR_PAD3D_H
#define REAXIS_ACLNN_CIRCULAR_PAD3D_H

#include "../aclnn/aclnn_base.h"

/* padding holds a count before and one after for each of the last 3 axes, the last first. */
REAXIS_ACL_API aclnnStatus aclnnCircularPad3dGetWorkspaceSize(const aclTensor* self,
                                                              const aclIntArray* padding,
                                                              aclTensor* out,
                                                              uint64_t* workspaceSize,
                                                              aclOpExecutor** executor);
REAXIS_ACL_API aclnnStatus aclnnCircularPad3d(void* workspace, uint64_t workspaceSize,
                                              aclOpExecutor* executor, aclrtStream stream);

#endif
