#ifndef REAXIS_ACLNN_TRANS_MATMUL_WEIGHT_H
#define REAXIS_ACLNN_TRANS_MATMUL_WEIGHT_H

#include "../aclnn/aclnn_base.h"

/* The elements that a weight has once padded: of a 2-byte type, or of dataType. */
REAXIS_ACL_API aclnnStatus aclnnCalculateMatmulWeightSize(const aclIntArray* tensorShape,
                                                          uint64_t* weightTensorSize);
REAXIS_ACL_API aclnnStatus aclnnCalculateMatmulWeightSizeV2(const aclIntArray* tensorShape,
                                                            aclDataType dataType,
                                                            uint64_t* weightTensorSize);

/* From ND to FRACTAL_NZ in the same buffer, which must have the padded size. The first phase
 * changes the tensor's format and storage shape. */
REAXIS_ACL_API aclnnStatus aclnnTransMatmulWeightGetWorkspaceSize(aclTensor* mmWeightRef,
                                                                  uint64_t* workspaceSize,
                                                                  aclOpExecutor** executor);
REAXIS_ACL_API aclnnStatus aclnnTransMatmulWeight(void* workspace, uint64_t workspaceSize,
                                                  aclOpExecutor* executor, aclrtStream stream);

#endif
