// The operators that are a permutation of strided views. Checks come in CANN's order, since the
// first to fail decides the status.
#include "acl/chip.hpp"
#include "acl/executor.hpp"
#include "aclnnop/aclnn_channel_shuffle.h"
#include "aclnnop/aclnn_confusion_transpose.h"
#include "aclnnop/aclnn_permute.h"
#include "reaxis/permute.hpp"

namespace reaxis::acl {
namespace {

Dims order_of(const aclIntArray& array, const char* name, int rank) {
  if (std::ssize(array.values) != rank) {
    refuse(name, " has ", array.values.size(), " entries, but the rank is ", rank);
  }
  return normalize_axes(array.values, rank);
}

Launch plan_permute(const Operand& self, const aclIntArray* dims, const aclTensor* out_tensor) {
  required(dims, "dims", ACLNN_ERR_PARAM_NULLPTR);
  const Operand out(out_tensor, "out");
  common_element(kPermute, self, out);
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
  out.check_shape(permuted_shape(shape, order));
  if (self->format != ACL_FORMAT_ND && self->format != out->format) {
    reject(ACLNN_ERR_INNER_NULLPTR, "self has format ", self->format,
           ", which is neither ND nor out's format ", out->format);
  }
  const Region src = self.region();
  const Region dst = out.writable();
  Launch launch;
  if (std::optional<ascend::Tiling> tiling = tiling_on_chip(shape, order, src.type)) {
    launch.permute(src, dst, *std::move(tiling));
  } else {
    launch.apply(Operation::permutation(order), src, dst);
  }
  return launch;
}

Launch plan_channel_shuffle(const Operand& self, Index groups, const aclTensor* out_tensor) {
  const Operand out(out_tensor, "out");
  common_element(kShuffle, self, out);
  const Dims shape = self.shape(3, kMaxOperatorRank - 1);
  if (groups <= 0 || shape[1] % groups != 0) {
    refuse("groups is ", groups, ", but it must be positive and divide the ", shape[1],
           " channels");
  }
  out.check_shape(shape);
  if (element_count(shape) == 0) return {};
  const Region src = self.region();
  Launch launch;
  launch.apply(Operation::pattern("n (g c) ... -> n (c g) ...", {{"g", groups}}), src,
               out.writable());
  return launch;
}

Launch plan_confusion(const Operand& x, const aclIntArray* perm, const aclIntArray* new_shape,
                      bool transpose_first, const aclTensor* out_tensor) {
  required(perm, "perm", ACLNN_ERR_PARAM_NULLPTR);
  required(new_shape, "shape", ACLNN_ERR_PARAM_NULLPTR);
  const Operand out(out_tensor, "out");
  common_element(kConfusion, x, out);
  const Dims shape = x.shape();
  if (element_count(shape) == 0) return {};
  const Dims reshaped = checked_shape(new_shape->values, "shape", 0, kMaxOperatorRank);
  if (element_count(reshaped) != element_count(shape)) {
    refuse("x has shape ", shape, ", which cannot be reshaped to ", reshaped);
  }
  const Dims& before = transpose_first ? shape : reshaped;
  const Dims order = order_of(*perm, "perm", before.size());
  const Dims after = permuted_shape(before, order);
  out.check_shape(transpose_first ? reshaped : after);

  const Region src = x.region();
  const Region dst = out.writable();
  Launch launch;
  const Operation permutation = Operation::permutation(order);
  if (transpose_first) {
    launch.write_as(dst, after, [&](const Region& to) { launch.apply(permutation, src, to); });
  } else {
    launch.apply(permutation, launch.read_as(src, before), dst);
  }
  return launch;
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
REAXIS_SECOND_PHASE(aclnnPermute)

aclnnStatus aclnnChannelShuffleGetWorkspaceSize(const aclTensor* self, int64_t groups,
                                                aclTensor* out, uint64_t* workspaceSize,
                                                aclOpExecutor** executor) {
  return first_phase(__func__, workspaceSize, executor, [&] {
    return plan_channel_shuffle({self, "self"}, groups, out);
  });
}
REAXIS_SECOND_PHASE(aclnnChannelShuffle)

aclnnStatus aclnnConfusionTransposeGetWorkspaceSize(const aclTensor* x, const aclIntArray* perm,
                                                    const aclIntArray* shape, bool transposeFirst,
                                                    aclTensor* out, uint64_t* workspaceSize,
                                                    aclOpExecutor** executor) {
  return first_phase(__func__, workspaceSize, executor, [&] {
    return plan_confusion({x, "x"}, perm, shape, transposeFirst, out);
  });
}
REAXIS_SECOND_PHASE(aclnnConfusionTranspose)
