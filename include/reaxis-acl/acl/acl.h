/* reaxis' host implementation of CANN's ACL. No code behind these headers runs on an NPU. */
#ifndef REAXIS_ACL_H
#define REAXIS_ACL_H

#include "acl_base.h"
#include "acl_rt.h"

/* The configuration file is not read. */
REAXIS_ACL_API aclError aclInit(const char* configPath);
REAXIS_ACL_API aclError aclFinalize(void);

/* A line for each of this thread's failures since the last call, or null if there was none. The
 * text lasts until the thread calls this again. */
REAXIS_ACL_API const char* aclGetRecentErrMsg(void);

#endif
