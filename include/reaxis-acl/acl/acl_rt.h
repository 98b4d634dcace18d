/* The runtime. There is one device, its memory is the host's, and work is done before a call
 * returns, so there is never anything to wait for. */
#ifndef REAXIS_ACL_RT_H
#define REAXIS_ACL_RT_H

#include "acl_base.h"

/* clang-format off */
typedef REAXIS_ACL_ENUM(aclrtMemcpyKind) {
  ACL_MEMCPY_HOST_TO_HOST = 0,
  ACL_MEMCPY_HOST_TO_DEVICE = 1,
  ACL_MEMCPY_DEVICE_TO_HOST = 2,
  ACL_MEMCPY_DEVICE_TO_DEVICE = 3,
  ACL_MEMCPY_DEFAULT = 4,
  ACL_MEMCPY_HOST_TO_BUF_TO_DEVICE = 5,
  ACL_MEMCPY_INNER_DEVICE_TO_DEVICE = 6,
  ACL_MEMCPY_INTER_DEVICE_TO_DEVICE = 7
} aclrtMemcpyKind;

typedef REAXIS_ACL_ENUM(aclrtMemMallocPolicy) {
  ACL_MEM_MALLOC_HUGE_FIRST = 0,
  ACL_MEM_MALLOC_HUGE_ONLY = 1,
  ACL_MEM_MALLOC_NORMAL_ONLY = 2,
  ACL_MEM_MALLOC_HUGE_FIRST_P2P = 3,
  ACL_MEM_MALLOC_HUGE_ONLY_P2P = 4,
  ACL_MEM_MALLOC_NORMAL_ONLY_P2P = 5,
  ACL_MEM_MALLOC_HUGE1G_ONLY = 6,
  ACL_MEM_MALLOC_HUGE1G_ONLY_P2P = 7,
  ACL_MEM_TYPE_LOW_BAND_WIDTH = 0x100,
  ACL_MEM_TYPE_HIGH_BAND_WIDTH = 0x1000,
  ACL_MEM_ACCESS_USER_SPACE_READONLY = 0x100000
} aclrtMemMallocPolicy;

typedef REAXIS_ACL_ENUM(aclrtRunMode) {
  ACL_DEVICE = 0,
  ACL_HOST = 1
} aclrtRunMode;
/* clang-format on */

REAXIS_ACL_API aclError aclrtSetDevice(int32_t deviceId);
REAXIS_ACL_API aclError aclrtResetDevice(int32_t deviceId);
REAXIS_ACL_API aclError aclrtGetDevice(int32_t* deviceId);
REAXIS_ACL_API aclError aclrtGetDeviceCount(uint32_t* count);
REAXIS_ACL_API aclError aclrtSynchronizeDevice(void);
REAXIS_ACL_API aclError aclrtGetRunMode(aclrtRunMode* runMode);

REAXIS_ACL_API aclError aclrtCreateContext(aclrtContext* context, int32_t deviceId);
REAXIS_ACL_API aclError aclrtDestroyContext(aclrtContext context);
REAXIS_ACL_API aclError aclrtSetCurrentContext(aclrtContext context);
REAXIS_ACL_API aclError aclrtGetCurrentContext(aclrtContext* context);

/* A null stream is the default one. */
REAXIS_ACL_API aclError aclrtCreateStream(aclrtStream* stream);
REAXIS_ACL_API aclError aclrtDestroyStream(aclrtStream stream);
REAXIS_ACL_API aclError aclrtSynchronizeStream(aclrtStream stream);

REAXIS_ACL_API aclError aclrtCreateEvent(aclrtEvent* event);
REAXIS_ACL_API aclError aclrtDestroyEvent(aclrtEvent event);
REAXIS_ACL_API aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream);
REAXIS_ACL_API aclError aclrtSynchronizeEvent(aclrtEvent event);
REAXIS_ACL_API aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event);
/* The host's time between the two records. */
REAXIS_ACL_API aclError aclrtEventElapsedTime(float* ms, aclrtEvent startEvent,
                                              aclrtEvent endEvent);

/* Blocks are aligned to 64 bytes. No call reaches past the end of one. */
REAXIS_ACL_API aclError aclrtMalloc(void** devPtr, size_t size, aclrtMemMallocPolicy policy);
REAXIS_ACL_API aclError aclrtFree(void* devPtr);
REAXIS_ACL_API aclError aclrtMallocHost(void** hostPtr, size_t size);
REAXIS_ACL_API aclError aclrtFreeHost(void* hostPtr);

REAXIS_ACL_API aclError aclrtMemcpy(void* dst, size_t destMax, const void* src, size_t count,
                                    aclrtMemcpyKind kind);
REAXIS_ACL_API aclError aclrtMemcpyAsync(void* dst, size_t destMax, const void* src, size_t count,
                                         aclrtMemcpyKind kind, aclrtStream stream);
REAXIS_ACL_API aclError aclrtMemset(void* devPtr, size_t maxCount, int32_t value, size_t count);
REAXIS_ACL_API aclError aclrtMemsetAsync(void* devPtr, size_t maxCount, int32_t value, size_t count,
                                         aclrtStream stream);

#endif
