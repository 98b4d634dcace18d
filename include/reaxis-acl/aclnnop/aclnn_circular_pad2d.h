#ifndef REAXIS_ACLNN_CIRCULAR_PAD2D_H
#define REAXIS_ACLNN_CIRCULAR_PAD2D_H

#include "../aclnn/aclnn_base.h"

/* padding holds a count before and one after for each of the last 2 axes, the last first. */
REAXIS_ACL_API aclnnStatus aclnnCircularPad2dGetWorkspaceSize(const aclTensor* self,
                                                              const aclIntArray* padding,
                                                              aclTensor* out,
                                                              uint64_t* workspaceSize,
                                                              aclOpExecutor** executor);
REAXIS_ACL_API aclnnStatus aclnnCircularPad2d(void* workspace, uint64_t workspaceSize,
                                              aclOpExecutor* executor, aclrtStream stream);

#endif
