// The operators that are a permutation of strided views. Checks come in CANN's order, since the
// first to fail decides the status.
#include "acl/executor.hpp"
#include "aclnnop/aclnn_channel_shuffle.h"
#include "aclnnop/aclnn_confusion_transpose.h"
#include "aclnnop/aclnn_copy.h"
#include "aclnnop/aclnn_permute.h"
#include "core/order.hpp"
#include "reaxis/permute.hpp"

namespace reaxis::acl {
namespace {

Problem lower_copy(const TensorDesc& src, const TensorDesc& dst) {
  return lower_permute(src, dst, identity_order(src.rank()));
}

TensorDesc writable_view(const Operand& operand, DType element) {
  TensorDesc view = operand.view(element);
  check_destination(view, operand.name());
  return view;
}

Dims order_of(const aclIntArray& array, const char* name, int rank) {
  if (std::ssize(array.values) != rank) {
    refuse(name, " has ", array.values.size(), " entries, but the rank is ", rank);
  }
  return normalize_axes(array.values, rank);
}

void check_shape(const Operand& out, const Dims& expected) {
  if (out.shape() != expected) {
    refuse(out.name(), " has shape ", out.shape(), ", but the result has shape ", expected);
  }
}

Launch plan_permute(const Operand& self, const aclIntArray* dims, const aclTensor* out_tensor) {
  required(dims, "dims", ACLNN_ERR_PARAM_NULLPTR);
  const Operand out(out_tensor, "out");
  const DType element = common_element(kPermute, self, out);
  if (self.rank() != out.rank()) {
    refuse("self has rank ", self.rank(), ", but out has rank ", out.rank());
  }
  const Dims shape = self.shape();
  const Dims order = order_of(*dims, "dims", self.rank());
  if (element_count(shape) == 0) {
    if (element_count(out.shape()) == 0) return {};
    reject(ACLNN_ERR_INNER_NULLPTR, "self is empty, but out has shape ", out.shape());
  }
  // CANN checks no other bounds, so ours must not come before its remaining checks.
  if (!self.is_contiguous()) self.check_bounds();
  check_shape(out, permuted_shape(shape, order));
  if (self->format != ACL_FORMAT_ND && self->format != out->format) {
    reject(ACLNN_ERR_INNER_NULLPTR, "self has format ", self->format,
           ", which is neither ND nor out's format ", out->format);
  }
  const TensorDesc src = self.view(element);
  return {self, out, lower_permute(src, writable_view(out, element), order)};
}

// Axis 1 becomes two, of which the first has `outer` positions.
TensorDesc split_channels(const TensorDesc& view, Index outer) {
  TensorDesc split = view;
  split.shape.push_back(view.shape[1] / outer);
  split.strides.push_back(view.strides[1]);
  split.shape[1] = outer;
  split.strides[1] *= split.shape.back();
  return split;
}

Launch plan_channel_shuffle(const Operand& self, Index groups, const aclTensor* out_tensor) {
  const Operand out(out_tensor, "out");
  const DType element = common_element(kShuffle, self, out);
  const Dims shape = self.shape(3, kMaxOperatorRank - 1);
  if (groups <= 0 || shape[1] % groups != 0) {
    refuse("groups is ", groups, ", but it must be positive and divide the ", shape[1],
           " channels");
  }
  check_shape(out, shape);
  if (element_count(shape) == 0) return {};
  const TensorDesc whole = self.view(element);
  check_tensor(whole, self.name());
  const TensorDesc src = split_channels(whole, groups);
  TensorDesc dst = split_channels(writable_view(out, element), shape[1] / groups);
  std::swap(dst.shape[1], dst.shape.back());
  std::swap(dst.strides[1], dst.strides.back());
  return {self, out, lower_copy(src, dst)};
}

Launch plan_copy(const Operand& self, const aclTensor* src_tensor) {
  const Operand src(src_tensor, "src");
  const DType element = common_element(kCopy, self, src);
  const Dims shape = self.shape();
  const Dims src_shape = src.shape();
  const int missing = self.rank() - src.rank();
  bool broadcasts = missing >= 0;
  for (int axis = 0; broadcasts && axis < src.rank(); ++axis) {
    broadcasts = src_shape[axis] == 1 || src_shape[axis] == shape[missing + axis];
  }
  if (!broadcasts) {
    refuse("src has shape ", src_shape, ", which does not broadcast to selfRef's shape ", shape);
  }
  if (element_count(shape) == 0) return {};

  const Dims src_strides = src.view(element).strides;
  TensorDesc spread(shape, Dims::filled(self.rank(), 0), element);
  for (int axis = 0; axis < src.rank(); ++axis) {
    if (src_shape[axis] != 1) spread.strides[missing + axis] = src_strides[axis];
  }
  Launch launch(src, self, lower_copy(spread, writable_view(self, element)));
  const void* address = *self->address;
  const bool same_memory =
      self->address == src->address || (address != nullptr && address == *src->address);
  if (same_memory && self->offset == src->offset && self->shape == src->shape &&
      self->strides == src->strides) {
    launch.unrepeatable = "its source and its destination coincide";
  }
  return launch;
}

Launch plan_confusion(const Operand& x, const aclIntArray* perm, const aclIntArray* new_shape,
                      bool transpose_first, const aclTensor* out_tensor) {
  required(perm, "perm", ACLNN_ERR_PARAM_NULLPTR);
  required(new_shape, "shape", ACLNN_ERR_PARAM_NULLPTR);
  const Operand out(out_tensor, "out");
  const DType element = common_element(kConfusion, x, out);
  const Dims shape = x.shape();
  if (element_count(shape) == 0) return {};
  const Dims reshaped = checked_shape(new_shape->values, "shape", 0, kMaxOperatorRank);
  if (element_count(reshaped) != element_count(shape)) {
    refuse("x has shape ", shape, ", which cannot be reshaped to ", reshaped);
  }
  const Dims& before = transpose_first ? shape : reshaped;
  const Dims order = order_of(*perm, "perm", before.size());
  const Dims after = permuted_shape(before, order);
  check_shape(out, transpose_first ? reshaped : after);

  // A dense view can be reshaped as it is. Any other goes through a dense buffer.
  const TensorDesc src = x.view(element);
  const TensorDesc dst = writable_view(out, element);
  if (transpose_first) {
    const Problem permutation = lower_permute(src, {after, element}, order);
    if (dst.is_dense()) return {x, out, permutation};
    return {x, out, permutation, lower_copy({reshaped, element}, dst)};
  }
  const Problem permutation = lower_permute({before, element}, dst, order);
  if (src.is_dense()) return {x, out, permutation};
  return {x, out, lower_copy(src, {shape, element}), permutation};
}

}  // namespace
}  // namespace reaxis::acl

using namespace reaxis::acl;

aclnnStatus aclnnPermuteGetWorkspaceSize(const aclTensor* self, const aclIntArray* dims,
                                         aclTensor* out, uint64_t* workspaceSize,
                                         aclOpExecutor** executor) {
  return first_phase(__func__, workspaceSize, executor, [&] {
    return plan_permute({self, "self"}, dims, out);
  });
}

aclnnStatus aclnnPermute(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                         aclrtStream stream) {
  return second_phase(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnChannelShuffleGetWorkspaceSize(const aclTensor* self, int64_t groups,
                                                aclTensor* out, uint64_t* workspaceSize,
                                                aclOpExecutor** executor) {
  return first_phase(__func__, workspaceSize, executor, [&] {
    return plan_channel_shuffle({self, "self"}, groups, out);
  });
}

aclnnStatus aclnnChannelShuffle(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                aclrtStream stream) {
  return second_phase(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnInplaceCopyGetWorkspaceSize(aclTensor* selfRef, const aclTensor* src,
                                             uint64_t* workspaceSize, aclOpExecutor** executor) {
  return first_phase(__func__, workspaceSize, executor, [&] {
    return plan_copy({selfRef, "selfRef"}, src);
  });
}

aclnnStatus aclnnInplaceCopy(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                             aclrtStream stream) {
  return second_phase(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnConfusionTransposeGetWorkspaceSize(const aclTensor* x, const aclIntArray* perm,
                                                    const aclIntArray* shape, bool transposeFirst,
                                                    aclTensor* out, uint64_t* workspaceSize,
                                                    aclOpExecutor** executor) {
  return first_phase(__func__, workspaceSize, executor, [&] {
    return plan_confusion({x, "x"}, perm, shape, transposeFirst, out);
  });
}

aclnnStatus aclnnConfusionTranspose(void* workspace, uint64_t workspaceSize,
                                    aclOpExecutor* executor, aclrtStream stream) {
  return second_phase(__func__, workspace, workspaceSize, executor, stream);
}
