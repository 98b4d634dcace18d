/* Tensors, scalars, arrays, lists and executors. */
#ifndef REAXIS_ACLNN_META_H
#define REAXIS_ACLNN_META_H

#include "../acl/acl_base.h"
#include "opdev/op_errno.h"

typedef int32_t aclnnStatus;
typedef struct aclTensor aclTensor;
typedef struct aclTensorList aclTensorList;
typedef struct aclScalar aclScalar;
typedef struct aclIntArray aclIntArray;
typedef struct aclOpExecutor aclOpExecutor;

/* Copies the arrays, and borrows the data. Strides and the offset count elements; a null stride
 * means dense. Without storage dimensions, the size of the storage is taken to be unknown. */
REAXIS_ACL_API aclTensor* aclCreateTensor(const int64_t* viewDims, uint64_t viewDimsNum,
                                          aclDataType dataType, const int64_t* stride,
                                          int64_t offset, aclFormat format,
                                          const int64_t* storageDims, uint64_t storageDimsNum,
                                          void* tensorData);
/* A tensor may be destroyed more than once. */
REAXIS_ACL_API aclnnStatus aclDestroyTensor(const aclTensor* tensor);

/* Destroying a list destroys its tensors. */
REAXIS_ACL_API aclTensorList* aclCreateTensorList(const aclTensor* const* value, uint64_t size);
REAXIS_ACL_API aclnnStatus aclDestroyTensorList(const aclTensorList* array);
REAXIS_ACL_API aclnnStatus aclGetTensorListSize(const aclTensorList* tensorList, uint64_t* size);

/* Copies the value. */
REAXIS_ACL_API aclScalar* aclCreateScalar(void* value, aclDataType dataType);
REAXIS_ACL_API aclnnStatus aclDestroyScalar(const aclScalar* scalar);

REAXIS_ACL_API aclIntArray* aclCreateIntArray(const int64_t* value, uint64_t size);
REAXIS_ACL_API aclnnStatus aclDestroyIntArray(const aclIntArray* array);
REAXIS_ACL_API aclnnStatus aclGetIntArraySize(const aclIntArray* array, uint64_t* size);

/* The caller frees the arrays of these three with delete[]. */
REAXIS_ACL_API aclnnStatus aclGetViewShape(const aclTensor* tensor, int64_t** viewDims,
                                           uint64_t* viewDimsNum);
REAXIS_ACL_API aclnnStatus aclGetStorageShape(const aclTensor* tensor, int64_t** storageDims,
                                              uint64_t* storageDimsNum);
REAXIS_ACL_API aclnnStatus aclGetViewStrides(const aclTensor* tensor, int64_t** stridesValue,
                                             uint64_t* stridesNum);

REAXIS_ACL_API aclnnStatus aclGetViewOffset(const aclTensor* tensor, int64_t* offset);
REAXIS_ACL_API aclnnStatus aclGetFormat(const aclTensor* tensor, aclFormat* format);
REAXIS_ACL_API aclnnStatus aclGetDataType(const aclTensor* tensor, aclDataType* dataType);
REAXIS_ACL_API aclnnStatus aclGetRawTensorAddr(const aclTensor* tensor, void** addr);
REAXIS_ACL_API aclnnStatus aclSetRawTensorAddr(aclTensor* tensor, void* addr);

/* An executor is freed by its first run, unless it is made repeatable before that. */
REAXIS_ACL_API aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor* executor);
REAXIS_ACL_API aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor* executor);

/* All six give the tensor, one of those that the executor was made from, a new address for later
 * runs. The index is ignored. */
REAXIS_ACL_API aclnnStatus aclSetTensorAddr(aclOpExecutor* executor, size_t index,
                                            aclTensor* tensor, void* addr);
REAXIS_ACL_API aclnnStatus aclSetInputTensorAddr(aclOpExecutor* executor, size_t index,
                                                 aclTensor* tensor, void* addr);
REAXIS_ACL_API aclnnStatus aclSetOutputTensorAddr(aclOpExecutor* executor, size_t index,
                                                  aclTensor* tensor, void* addr);
REAXIS_ACL_API aclnnStatus AclSetTensorAddr(aclOpExecutor* executor, size_t index,
                                            aclTensor* tensor, void* addr);
REAXIS_ACL_API aclnnStatus AclSetInputTensorAddr(aclOpExecutor* executor, size_t index,
                                                 aclTensor* tensor, void* addr);
REAXIS_ACL_API aclnnStatus AclSetOutputTensorAddr(aclOpExecutor* executor, size_t index,
                                                  aclTensor* tensor, void* addr);

/* The same for the tensor at relativeIndex of a list. irIndex is ignored. */
REAXIS_ACL_API aclnnStatus aclSetDynamicTensorAddr(aclOpExecutor* executor, size_t irIndex,
                                                   size_t relativeIndex, aclTensorList* tensors,
                                                   void* addr);
REAXIS_ACL_API aclnnStatus aclSetDynamicInputTensorAddr(aclOpExecutor* executor, size_t irIndex,
                                                        size_t relativeIndex,
                                                        aclTensorList* tensors, void* addr);
REAXIS_ACL_API aclnnStatus aclSetDynamicOutputTensorAddr(aclOpExecutor* executor, size_t irIndex,
                                                         size_t relativeIndex,
                                                         aclTensorList* tensors, void* addr);
REAXIS_ACL_API aclnnStatus AclSetDynamicTensorAddr(aclOpExecutor* executor, size_t irIndex,
                                                   size_t relativeIndex, aclTensorList* tensors,
                                                   void* addr);
REAXIS_ACL_API aclnnStatus AclSetDynamicInputTensorAddr(aclOpExecutor* executor, size_t irIndex,
                                                        size_t relativeIndex,
                                                        aclTensorList* tensors, void* addr);
REAXIS_ACL_API aclnnStatus AclSetDynamicOutputTensorAddr(aclOpExecutor* executor, size_t irIndex,
                                                         size_t relativeIndex,
                                                         aclTensorList* tensors, void* addr);

#endif
