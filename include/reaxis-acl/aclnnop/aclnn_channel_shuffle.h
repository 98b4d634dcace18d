#ifndef REAXIS_ACLNN_CHANNEL_SHUFFLE_H
#define REAXIS_ACLNN_CHANNEL_SHUFFLE_H

#include "../aclnn/aclnn_base.h"

/* With C channels on axis 1, channel j * groups + g of out is channel g * C / groups + j of self.
 */
REAXIS_ACL_API aclnnStatus aclnnChannelShuffleGetWorkspaceSize(const aclTensor* self,
                                                               int64_t groups, aclTensor* out,
                                                               uint64_t* workspaceSize,
                                                               aclOpExecutor** executor);
REAXIS_ACL_API aclnnStatus aclnnChannelShuffle(void* workspace, uint64_t workspaceSize,
                                               aclOpExecutor* executor, aclrtStream stream);

#endif
