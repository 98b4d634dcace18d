/* Every operator has two phases. aclnnXxxGetWorkspaceSize checks the arguments and makes an
 * executor; aclnnXxx runs it. The workspace that the first reports is always 0. */
#ifndef REAXIS_ACLNN_BASE_H
#define REAXIS_ACLNN_BASE_H

#include "acl_meta.h"

REAXIS_ACL_API aclnnStatus aclnnInit(const char* configPath);
REAXIS_ACL_API aclnnStatus aclnnFinalize(void);

#endif
