/* A CANN program in plain C: NCHW to NHWC with aclnnPermute, for two batches on one executor.
 * Nothing in it is particular to reaxis. */
#include <stdio.h>
#include <stdlib.h>

#include "acl/acl.h"
#include "aclnnop/aclnn_permute.h"

enum { kChannels = 3, kHeight = 2, kWidth = 4, kPixels = kHeight * kWidth, kBatches = 2 };
enum { kElements = kChannels * kPixels, kBytes = kElements * sizeof(float) };

static void check(int status) {
  if (status == ACL_SUCCESS) return;
  const char* message = aclGetRecentErrMsg();
  fprintf(stderr, "status %d: %s\n", status, message ? message : "");
  exit(EXIT_FAILURE);
}

static aclTensor* dense_tensor(const int64_t shape[4], void* data) {
  const int64_t strides[4] = {shape[1] * shape[2] * shape[3], shape[2] * shape[3], shape[3], 1};
  return aclCreateTensor(shape, 4, ACL_FLOAT, strides, 0, ACL_FORMAT_ND, shape, 4, data);
}

static void* upload_image(int batch) {
  float image[kElements];
  void* device = NULL;
  for (int i = 0; i < kElements; ++i) image[i] = (float)(100 * batch + i);
  check(aclrtMalloc(&device, kBytes, ACL_MEM_MALLOC_HUGE_FIRST));
  check(aclrtMemcpy(device, kBytes, image, kBytes, ACL_MEMCPY_HOST_TO_DEVICE));
  return device;
}

/* Prints the result, and returns how many of its elements are wrong. */
static int report(int batch, const void* device) {
  float pixels[kElements];
  int wrong = 0;
  check(aclrtMemcpy(pixels, kBytes, device, kBytes, ACL_MEMCPY_DEVICE_TO_HOST));
  printf("batch %d:", batch);
  for (int i = 0; i < kElements; ++i) {
    const int source = i % kChannels * kPixels + i / kChannels;
    wrong += pixels[i] != (float)(100 * batch + source);
    printf(" %g", pixels[i]);
  }
  printf("\n");
  return wrong;
}

int main(void) {
  aclrtStream stream = NULL;
  check(aclInit(NULL));
  check(aclrtSetDevice(0));
  check(aclrtCreateStream(&stream));

  void* images[kBatches];
  void* result = NULL;
  for (int batch = 0; batch < kBatches; ++batch) images[batch] = upload_image(batch);
  check(aclrtMalloc(&result, kBytes, ACL_MEM_MALLOC_HUGE_FIRST));

  const int64_t nchw[4] = {1, kChannels, kHeight, kWidth};
  const int64_t nhwc[4] = {1, kHeight, kWidth, kChannels};
  const int64_t order[4] = {0, 2, 3, 1};
  aclTensor* self = dense_tensor(nchw, images[0]);
  aclTensor* out = dense_tensor(nhwc, result);
  aclIntArray* dims = aclCreateIntArray(order, 4);

  uint64_t workspace_size = 0;
  void* workspace = NULL;
  aclOpExecutor* executor = NULL;
  check(aclnnPermuteGetWorkspaceSize(self, dims, out, &workspace_size, &executor));
  check(aclSetAclOpExecutorRepeatable(executor));
  if (workspace_size > 0) check(aclrtMalloc(&workspace, workspace_size, ACL_MEM_MALLOC_HUGE_FIRST));

  int wrong = 0;
  for (int batch = 0; batch < kBatches; ++batch) {
    check(aclSetInputTensorAddr(executor, 0, self, images[batch]));
    check(aclnnPermute(workspace, workspace_size, executor, stream));
    check(aclrtSynchronizeStream(stream));
    wrong += report(batch, result);
  }

  check(aclDestroyAclOpExecutor(executor));
  check(aclDestroyIntArray(dims));
  check(aclDestroyTensor(out));
  check(aclDestroyTensor(self));
  if (workspace != NULL) check(aclrtFree(workspace));
  check(aclrtFree(result));
  for (int batch = 0; batch < kBatches; ++batch) check(aclrtFree(images[batch]));
  check(aclrtDestroyStream(stream));
  check(aclrtResetDevice(0));
  check(aclFinalize());
  return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
