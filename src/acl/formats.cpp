// The operators that convert between a plain format and a blocked one.
#include "acl/executor.hpp"
#include "aclnnop/aclnn_npu_format_cast.h"
#include "aclnnop/aclnn_trans_matmul_weight.h"
#include "reaxis/convert.hpp"

namespace reaxis::acl {
namespace {

constexpr int kFormatDhwcn = 31;
constexpr Index kBlockBits = 256;
constexpr int kMostWeightRank = 6;

enum Directions : std::uint8_t { kToBlocked = 1, kToPlain = 2, kBothWays = 3 };

struct Pair {
  int plain;
  int blocked;
  const char* plain_layout;
  const char* blocked_layout;
  // Of the plain tensor; 0 for matrices under any number of batch axes.
  int rank;
  Directions directions = kBothWays;
  // 0 where the format leaves C0 open.
  Index c0 = 0;
};

constexpr Pair kPairs[] = {
    {ACL_FORMAT_ND, ACL_FORMAT_FRACTAL_NZ, "ND", "FRACTAL_NZ", 0},
    {ACL_FORMAT_ND, ACL_FORMAT_FRACTAL_NZ_C0_16, "ND", "FRACTAL_NZ", 0, kBothWays, 16},
    {ACL_FORMAT_ND, ACL_FORMAT_FRACTAL_NZ_C0_32, "ND", "FRACTAL_NZ", 0, kBothWays, 32},
    {ACL_FORMAT_ND, ACL_FORMAT_FRACTAL_NZ_C0_2, "ND", "FRACTAL_NZ", 0, kToPlain, 2},
    {ACL_FORMAT_ND, ACL_FORMAT_FRACTAL_NZ_C0_4, "ND", "FRACTAL_NZ", 0, kToPlain, 4},
    {ACL_FORMAT_NCHW, ACL_FORMAT_NC1HWC0, "NCHW", "NC1HWC0", 4},
    {ACL_FORMAT_NHWC, ACL_FORMAT_NC1HWC0, "NHWC", "NC1HWC0", 4},
    {ACL_FORMAT_NCHW, ACL_FORMAT_FRACTAL_Z, "NCHW", "FRACTAL_Z", 4},
    {ACL_FORMAT_HWCN, ACL_FORMAT_FRACTAL_Z, "HWCN", "FRACTAL_Z", 4},
    {ACL_FORMAT_NCDHW, ACL_FORMAT_NDC1HWC0, "NCDHW", "NDC1HWC0", 5},
    {ACL_FORMAT_NDHWC, ACL_FORMAT_NDC1HWC0, "NDHWC", "NDC1HWC0", 5},
    {ACL_FORMAT_NCDHW, ACL_FRACTAL_Z_3D, "NCDHW", "FRACTAL_Z_3D", 5},
    {kFormatDhwcn, ACL_FRACTAL_Z_3D, "DHWCN", "FRACTAL_Z_3D", 5},
};

struct Cast {
  Pair pair;
  bool to_blocked;

  /// The shape of the operand's view, which is that of the plain side.
  [[nodiscard]] Dims plain_shape(const Operand& operand, int rank_status) const {
    if (pair.rank == 0) return operand.shape(2);
    if (operand.rank() != pair.rank) {
      reject(rank_status, operand.name(), " has rank ", operand.rank(), ", but ", pair.plain_layout,
             " has rank ", pair.rank);
    }
    return operand.shape();
  }

  [[nodiscard]] Dims blocked_shape(const Dims& plain, Index c0, DType element) const {
    return converted_shape(plain, {pair.plain_layout, Layout(pair.blocked_layout, c0)}, element);
  }
};

Cast find_cast(int from, int to, aclDataType type, int status) {
  const bool counts_as_nd =
      from == ACL_FORMAT_NCL || from == ACL_FORMAT_NCHW || from == ACL_FORMAT_NCDHW;
  for (const Pair& pair : kPairs) {
    const bool from_plain = from == pair.plain || (counts_as_nd && pair.plain == ACL_FORMAT_ND);
    if ((pair.directions & kToBlocked) != 0 && from_plain && to == pair.blocked)
      return {pair, true};
    if (from != pair.blocked || to != pair.plain) continue;
    // The narrow blocks hold 4-bit values that are packed into 32-bit words.
    if (pair.directions == kToPlain && type != ACL_INT32 && type != ACL_FLOAT) {
      refuse("format ", from, " holds ACL_INT32 or ACL_FLOAT, not ", name_of(type));
    }
    return {pair, false};
  }
  reject(status, "there is no conversion from format ", from, " to format ", to);
}

// The 910B keeps FRACTAL_NZ for any C0. Types that only the 950 has get the 950's answer.
int actual_format(int requested, aclDataType type, aclDataType paired) {
  const bool only_on_950 = type == ACL_FLOAT8_E4M3FN || type == ACL_HIFLOAT8 || bits_of(type) == 4;
  if (requested != ACL_FORMAT_FRACTAL_NZ || !only_on_950 || paired == type) return requested;
  if (bits_of(paired) == 16) return ACL_FORMAT_FRACTAL_NZ_C0_16;
  return paired == ACL_INT8 || paired == ACL_FLOAT8_E4M3FN ? ACL_FORMAT_FRACTAL_NZ_C0_32
                                                           : requested;
}

void size_cast(const Operand& src, int format, int additional_type, int64_t** dst_shape,
               uint64_t* dst_rank, int* dst_format) {
  required(dst_format, "actualFormat", ACLNN_ERR_PARAM_NULLPTR);
  const DType element = element_for(kFormatCast, src->type, src.name());
  const auto paired = additional_type == -1 ? src->type : static_cast<aclDataType>(additional_type);
  const DType block_element = element_for(kFormatCast, paired, "additionalDtype");
  if (element_count(src.shape()) == 0) {
    reject(ACLNN_ERR_RUNTIME_ERROR, "srcTensor is empty: its shape is ", src.shape());
  }
  const Cast cast = find_cast(src->format, format, src->type, ACLNN_ERR_RUNTIME_ERROR);
  Dims shape = cast.plain_shape(src, ACLNN_ERR_RUNTIME_ERROR);
  if (cast.to_blocked) {
    const Index c0 = cast.pair.c0 != 0 ? cast.pair.c0 : kBlockBits / block_element.bits;
    shape = cast.blocked_shape(shape, c0, element);
  }
  hand_over({shape.begin(), shape.end()}, dst_shape, dst_rank);
  *dst_format = actual_format(format, src->type, paired);
}

Launch plan_cast(const Operand& src, const aclTensor* dst_tensor) {
  const Operand dst(dst_tensor, "dstTensor", ACLNN_ERR_INNER_NULLPTR);
  const DType element = common_element(kFormatCast, src, dst);
  const Cast cast = find_cast(src->format, dst->format, src->type, ACLNN_ERR_PARAM_INVALID);
  const Operand& plain = cast.to_blocked ? src : dst;
  const Operand& blocked = cast.to_blocked ? dst : src;
  const Dims shape = cast.plain_shape(plain, ACLNN_ERR_PARAM_INVALID);
  if (!plain.is_contiguous()) {
    refuse(plain.name(), " is not contiguous: it has shape ", shape, " and strides ",
           Dims(plain->strides));
  }
  const Dims storage = checked_shape(
      blocked->storage_shape, concat("the storage of ", blocked.name()).c_str(), 4, kMaxRank);
  if (element_count(shape) == 0 || element_count(storage) == 0) {
    refuse("an empty tensor cannot be cast: the shapes are ", shape, " and ", storage);
  }
  const Index c0 = cast.pair.c0 != 0 ? cast.pair.c0 : storage.back();
  if (const Dims expected = cast.blocked_shape(shape, c0, element); storage != expected) {
    refuse(blocked.name(), " has storage shape ", storage, ", but ", shape, " in ",
           cast.pair.blocked_layout, " has ", expected);
  }
  if (blocked->offset != 0) {
    reject(ACLNN_ERR_INNER_NULLPTR, blocked.name(),
           " reaches outside its storage: a blocked tensor fills it, but its offset is ",
           blocked->offset);
  }
  const TensorDesc flat = plain.view(element);
  const TensorDesc blocks(storage, element);
  const Layout plain_layout(cast.pair.plain_layout);
  const Layout blocked_layout(cast.pair.blocked_layout, c0);
  return {src, dst,
          cast.to_blocked
              ? Operation::layout({plain_layout, blocked_layout}).lower(flat, blocks)
              : Operation::layout({blocked_layout, plain_layout, shape}).lower(blocks, flat)};
}

// Without a type, blocks are those of 2-byte elements and an empty shape is allowed.
void size_weight(const aclIntArray* extents, std::optional<aclDataType> type, uint64_t* size) {
  required(extents, "tensorShape", ACLNN_ERR_PARAM_NULLPTR);
  required(size, "weightTensorSize", ACLNN_ERR_PARAM_NULLPTR);
  const Dims shape = checked_shape(extents->values, "tensorShape", 2, kMostWeightRank);
  if (type && element_count(shape) == 0) refuse("tensorShape ", shape, " has an extent of 0");
  const bool wide = !type || type == ACL_FLOAT16 || type == ACL_BF16;
  *size = element_count(Layout("FRACTAL_NZ").storage_shape(shape, wide ? kFloat16 : kInt8));
}

Launch plan_weight(const aclTensor* tensor) {
  const Operand weight(tensor, "mmWeightRef");
  const DType element = element_for(kWeight, weight->type, weight.name());
  if (weight->format != ACL_FORMAT_ND) {
    refuse("mmWeightRef has format ", weight->format, ", but it must be ND");
  }
  const Dims shape = weight.shape(2, kMostWeightRank);
  if (element_count(shape) == 0) return {};
  const Layout blocked("FRACTAL_NZ");
  const Dims storage = blocked.storage_shape(shape, element);
  // Programs declare the unpadded storage, so only the block can show that the padding has room.
  Launch launch(weight, weight,
                Operation::layout({"ND", blocked}).lower(weight.view(element), {storage, element}));
  launch.plan();  // it may still refuse, and must then leave the tensor as it is
  weight->storage_shape.assign(storage.begin(), storage.end());
  weight->format = ACL_FORMAT_FRACTAL_NZ;
  return launch;
}

}  // namespace
}  // namespace reaxis::acl

using namespace reaxis::acl;

aclnnStatus aclnnNpuFormatCastCalculateSizeAndFormat(const aclTensor* srcTensor, int dstFormat,
                                                     int additionalDtype, int64_t** dstShape,
                                                     uint64_t* dstShapeSize, int* actualFormat) {
  return operator_call(__func__, [&] {
    size_cast({srcTensor, "srcTensor", ACLNN_ERR_PARAM_INVALID}, dstFormat, additionalDtype,
              dstShape, dstShapeSize, actualFormat);
  });
}

aclnnStatus aclnnNpuFormatCastGetWorkspaceSize(const aclTensor* srcTensor, aclTensor* dstTensor,
                                               uint64_t* workspaceSize, aclOpExecutor** executor) {
  return first_phase(__func__, workspaceSize, executor, [&] {
    return plan_cast({srcTensor, "srcTensor", ACLNN_ERR_INNER_NULLPTR}, dstTensor);
  });
}
REAXIS_SECOND_PHASE(aclnnNpuFormatCast)

aclnnStatus aclnnCalculateMatmulWeightSize(const aclIntArray* tensorShape,
                                           uint64_t* weightTensorSize) {
  return operator_call(__func__, [&] { size_weight(tensorShape, std::nullopt, weightTensorSize); });
}

aclnnStatus aclnnCalculateMatmulWeightSizeV2(const aclIntArray* tensorShape, aclDataType dataType,
                                             uint64_t* weightTensorSize) {
  return operator_call(__func__, [&] { size_weight(tensorShape, dataType, weightTensorSize); });
}

aclnnStatus aclnnTransMatmulWeightGetWorkspaceSize(aclTensor* mmWeightRef, uint64_t* workspaceSize,
                                                   aclOpExecutor** executor) {
  return first_phase(__func__, workspaceSize, executor, [&] { return plan_weight(mmWeightRef); });
}
REAXIS_SECOND_PHASE(aclnnTransMatmulWeight)
