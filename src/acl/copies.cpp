// The operators that keep the order of the elements: they cast, reshape or repeat them.
#include <algorithm>

#include "acl/executor.hpp"
#include "aclnnop/aclnn_cast.h"
#include "aclnnop/aclnn_copy.h"
#include "aclnnop/aclnn_expand.h"
#include "aclnnop/aclnn_flatten.h"
#include "aclnnop/aclnn_repeat.h"

namespace reaxis::acl {
namespace {

void check_broadcast(const Dims& from, const Dims& to, const char* name) {
  const int added = to.size() - from.size();
  bool fits = added >= 0;
  for (int axis = 0; fits && axis < from.size(); ++axis) {
    fits = from[axis] == 1 || from[axis] == to[added + axis];
  }
  if (!fits) refuse(name, " has shape ", from, ", which does not broadcast to ", to);
}

Launch plan_copy(const Operand& self, const aclTensor* src_tensor) {
  const Operand src(src_tensor, "src");
  element_for(kCopy, self->type, self.name());
  element_for(kCopy, src->type, src.name());
  const Dims shape = self.shape();
  check_broadcast(src.shape(), shape, src.name());
  if (element_count(shape) == 0) return {};

  const Region spread = src.region().broadcast(shape);
  Launch launch(spread, self.writable());
  const void* address = *self->address;
  const bool same_memory =
      self->address == src->address || (address != nullptr && address == *src->address);
  if (same_memory && self->type == src->type && self->offset == src->offset &&
      self->shape == src->shape && self->strides == src->strides) {
    launch.unrepeatable = "its source and its destination coincide";
  }
  return launch;
}

Launch plan_retyping(const Operand& self, aclDataType type, const aclTensor* out_tensor) {
  const Operand out(out_tensor, "out");
  element_for(kCast, self->type, self.name());
  element_for(kCast, type, "the result");
  out.check_shape(self.shape());
  if (element_count(self.shape()) == 0) return {};
  if (out->type != type) {
    reject(ACLNN_ERR_INNER_NULLPTR, "dtype is ", name_of(type), ", but out has dtype ",
           name_of(out->type));
  }
  return {self.region(), out.writable()};
}

Launch plan_flatten(const Operand& self, Index axis, const aclTensor* out_tensor) {
  const Operand out(out_tensor, "out");
  common_element(kFlatten, self, out);
  const Dims shape = self.shape();
  const std::span<const int64_t> all = self->shape;
  const int cut = axis_of(axis, std::max(self.rank(), 1), "axis");
  const Dims rows = all.first(cut);
  const Dims columns = all.subspan(cut);
  out.check_shape({element_count(rows), element_count(columns)});
  if (element_count(shape) == 0) return {};
  return {self.region(), out.writable().split(1, columns).split(0, rows)};
}

Launch plan_expand(const Operand& self, const aclIntArray* size, const aclTensor* out_tensor) {
  std::vector<int64_t> extents = required(size, "size", ACLNN_ERR_PARAM_NULLPTR)->values;
  const Operand out(out_tensor, "out");
  common_element(kSlice, self, out);
  const Dims own = self.shape();
  const auto added = std::ssize(extents) - own.size();
  for (int axis = 0; added >= 0 && axis < own.size(); ++axis) {
    if (extents[added + axis] == -1) extents[added + axis] = own[axis];
  }
  const Dims shape = checked_shape(extents, "size", own.size(), kMaxOperatorRank);
  check_broadcast(own, shape, self.name());
  out.check_shape(shape);
  if (element_count(shape) == 0) return {};
  return {self.region().broadcast(shape), out.writable()};
}

Launch plan_repeat(const Operand& self, const aclIntArray* repeats, const aclTensor* out_tensor) {
  const auto given = values_of(repeats, "repeats");
  const Operand out(out_tensor, "out");
  common_element(kPermute, self, out);
  const Dims counts = checked_shape(given, "repeats", self.shape().size(), kMaxOperatorRank);
  for (const Dims& extents : {self.shape(), counts, out.shape()}) {
    if (element_count(extents) == 0) return {};
  }
  Region src = self.region();
  while (src.rank() < counts.size()) src = src.with_axis(0);
  Dims shape = src.shape;
  for (int axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = element_count({counts[axis], shape[axis]});
  }
  out.check_shape(shape);
  Region dst = out.writable();
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    dst = dst.split(axis, {counts[axis], src.shape[axis]});
    src = src.with_axis(axis, counts[axis]);
  }
  return {src, dst};
}

}  // namespace
}  // namespace reaxis::acl

using namespace reaxis::acl;

aclnnStatus aclnnCastGetWorkspaceSize(const aclTensor* self, aclDataType dtype, aclTensor* out,
                                      uint64_t* workspaceSize, aclOpExecutor** executor) {
  return first_phase(__func__, workspaceSize, executor, [&] {
    return plan_retyping({self, "self"}, dtype, out);
  });
}
REAXIS_SECOND_PHASE(aclnnCast)

aclnnStatus aclnnFlattenGetWorkspaceSize(const aclTensor* self, int64_t axis, aclTensor* out,
                                         uint64_t* workspaceSize, aclOpExecutor** executor) {
  return first_phase(__func__, workspaceSize, executor, [&] {
    return plan_flatten({self, "self"}, axis, out);
  });
}
REAXIS_SECOND_PHASE(aclnnFlatten)

aclnnStatus aclnnExpandGetWorkspaceSize(const aclTensor* self, const aclIntArray* size,
                                        aclTensor* out, uint64_t* workspaceSize,
                                        aclOpExecutor** executor) {
  return first_phase(__func__, workspaceSize, executor, [&] {
    return plan_expand({self, "self"}, size, out);
  });
}
REAXIS_SECOND_PHASE(aclnnExpand)

aclnnStatus aclnnRepeatGetWorkspaceSize(const aclTensor* self, const aclIntArray* repeats,
                                        aclTensor* out, uint64_t* workspaceSize,
                                        aclOpExecutor** executor) {
  return first_phase(__func__, workspaceSize, executor, [&] {
    return plan_repeat({self, "self"}, repeats, out);
  });
}
REAXIS_SECOND_PHASE(aclnnRepeat)

aclnnStatus aclnnInplaceCopyGetWorkspaceSize(aclTensor* selfRef, const aclTensor* src,
                                             uint64_t* workspaceSize, aclOpExecutor** executor) {
  return first_phase(__func__, workspaceSize, executor, [&] {
    return plan_copy({selfRef, "selfRef"}, src);
  });
}
REAXIS_SECOND_PHASE(aclnnInplaceCopy)
