// The operators between one tensor and a list of its parts.
#include <algorithm>

#include "acl/executor.hpp"
#include "aclnnop/aclnn_cat.h"
#include "aclnnop/aclnn_split_tensor.h"
#include "aclnnop/aclnn_split_with_size.h"
#include "aclnnop/aclnn_stack.h"
#include "core/integer.hpp"

namespace reaxis::acl {
namespace {

using Operands = std::vector<Operand>;

void check_types(Use use, const Operands& parts, const Operand& whole) {
  for (const Operand& part : parts) element_for(use, part->type, part.name());
  element_for(use, whole->type, whole.name());
}

aclDataType joined_type(Use use, const Operands& parts, const Operand& out) {
  check_types(use, parts, out);
  aclDataType type = parts[0]->type;
  for (const Operand& part : parts) type = promoted(type, part->type);
  element_for(use, type, "the result");
  if (!can_hold_result(type, out->type)) {
    refuse("the result has dtype ", name_of(type), ", which out's ", name_of(out->type),
           " cannot hold");
  }
  return type;
}

// Each part is rounded to the joined type first, as if the result were made and then cast.
void add_part(Launch& launch, Region part, aclDataType joined, const Region& place) {
  if (part.type != joined && place.type != joined) {
    const Region rounded = launch.buffer(part.shape, joined);
    launch.copy(part, rounded);
    part = rounded;
  }
  launch.copy(part, place);
}

[[noreturn]] void refuse_misfit(const Operand& part, const Operand& first) {
  refuse(part.name(), " has shape ", part.shape(), ", which does not fit the shape ", first.shape(),
         " of ", first.name());
}

void check_plain_and_equal_formats(const Operands& parts, const Operand& out) {
  constexpr int kPlain[] = {ACL_FORMAT_UNDEFINED, ACL_FORMAT_ND,   ACL_FORMAT_NCHW,
                            ACL_FORMAT_NHWC,      ACL_FORMAT_HWCN, ACL_FORMAT_NDHWC,
                            ACL_FORMAT_NCDHW,     ACL_FORMAT_NC,   ACL_FORMAT_NCL};
  if (std::ranges::count(kPlain, out->format) == 0) {
    refuse("out has format ", out->format, ", which is no plain one");
  }
  for (const Operand& part : parts) {
    if (part->format != out->format) {
      refuse(part.name(), " has format ", part->format, ", but out has format ", out->format);
    }
  }
}

Launch plan_cat(Operands parts, Index dim, const aclTensor* out_tensor) {
  // As in PyTorch, a tensor of shape [0] goes with any others.
  std::erase_if(parts, [](const Operand& part) { return part->shape == std::vector<int64_t>{0}; });
  if (parts.empty()) return {};
  const Operand out(out_tensor, "out");
  const aclDataType type = joined_type(kCat, parts, out);
  check_plain_and_equal_formats(parts, out);
  Dims shape = parts[0].shape();
  const int axis = axis_of(dim, shape.size(), "dim");
  shape[axis] = 0;
  for (const Operand& part : parts) {
    Dims own = part.shape();
    if (own.size() != shape.size()) refuse_misfit(part, parts[0]);
    if (__builtin_add_overflow(shape[axis], own[axis], &shape[axis])) {
      refuse("the extents along dim ", dim, " overflow");
    }
    own[axis] = shape[axis];
    if (own != shape) refuse_misfit(part, parts[0]);
  }
  if (element_count(shape) == 0) return {};
  out.check_shape(shape);

  const Region whole = out.writable();
  Launch launch;
  Index start = 0;
  for (const Operand& part : parts) {
    const Index count = part->shape[axis];
    add_part(launch, part.region(), type, whole.sliced(axis, start, count));
    start += count;
  }
  return launch;
}

Launch plan_stack(const Operands& parts, Index dim, const aclTensor* out_tensor) {
  const Operand out(out_tensor, "out", ACLNN_ERR_INNER_NULLPTR);
  if (parts.empty()) refuse("tensors is empty");
  const aclDataType type = joined_type(kPermute, parts, out);
  Dims shape = parts[0].shape();
  const int axis = axis_of(dim, shape.size() + 1, "dim");
  for (const Operand& part : parts) {
    if (part.shape() != shape) refuse_misfit(part, parts[0]);
  }
  shape.push_back(std::ssize(parts));
  std::rotate(shape.begin() + axis, shape.end() - 1, shape.end());
  out.check_shape(shape);

  const Region whole = out.writable();
  Launch launch;
  for (Index i = 0; i < std::ssize(parts); ++i) {
    add_part(launch, parts[i].region(), type, whole.sliced(axis, i, 1).without_axis(axis));
  }
  return launch;
}

Launch split_into(const Operand& self, int axis, std::span<const int64_t> sizes,
                  const Operands& parts) {
  if (element_count(self.shape()) == 0) return {};
  const Region whole = self.region();
  Launch launch;
  Index start = 0;
  for (std::size_t i = 0; i < sizes.size(); start += sizes[i++]) {
    const Region part = whole.sliced(axis, start, sizes[i]);
    parts[i].check_shape(part.shape);
    launch.copy(part, parts[i].writable());
  }
  return launch;
}

Launch plan_even_split(const Operand& self, uint64_t section, Index dim, const aclTensorList* out) {
  const Operands parts = operands_of(out, "out");
  check_types(kSplit, parts, self);
  const int axis = axis_of(dim, self.shape(1).size(), "dim");
  const Index extent = self->shape[axis];
  if ((section == 0) != (extent == 0)) {
    refuse("splitSections is ", section, " and dim has ", extent,
           " positions, but either both or neither must be 0");
  }
  if (element_count(self.shape()) == 0) return {};
  const auto size = static_cast<Index>(std::min<uint64_t>(section, extent));
  const Index count = ceil_div(extent, size);
  if (count > std::ssize(parts)) refuse("there are ", count, " parts, but out has ", parts.size());
  std::vector<int64_t> sizes(count, size);
  sizes.back() = extent - (count - 1) * size;
  return split_into(self, axis, sizes, parts);
}

Launch plan_split(const Operand& self, const aclIntArray* split_size, Index dim,
                  const aclTensorList* out) {
  const auto sizes = values_of(split_size, "splitSize");
  const Operands parts = operands_of(out, "out");
  check_types(kSplit, parts, self);
  const int axis = axis_of(dim, self.shape(1).size(), "dim");
  Index left = self->shape[axis];
  for (const Index size : sizes) left = size < 0 || size > left ? -1 : left - size;
  if (left != 0) {
    refuse("splitSize must hold sizes that add up to the ", self->shape[axis], " positions of dim");
  }
  if (sizes.size() != parts.size()) {
    refuse("there are ", sizes.size(), " parts, but out has ", parts.size());
  }
  return split_into(self, axis, sizes, parts);
}

}  // namespace
}  // namespace reaxis::acl

using namespace reaxis::acl;

aclnnStatus aclnnCatGetWorkspaceSize(const aclTensorList* tensors, int64_t dim, aclTensor* out,
                                     uint64_t* workspaceSize, aclOpExecutor** executor) {
  return first_phase(__func__, workspaceSize, executor,
                     [&] { return plan_cat(operands_of(tensors, "tensors"), dim, out); });
}
REAXIS_SECOND_PHASE(aclnnCat)

aclnnStatus aclnnStackGetWorkspaceSize(const aclTensorList* tensors, int64_t dim, aclTensor* out,
                                       uint64_t* workspaceSize, aclOpExecutor** executor) {
  return first_phase(__func__, workspaceSize, executor, [&] {
    return plan_stack(operands_of(tensors, "tensors", ACLNN_ERR_INNER_NULLPTR), dim, out);
  });
}
REAXIS_SECOND_PHASE(aclnnStack)

aclnnStatus aclnnSplitTensorGetWorkspaceSize(const aclTensor* self, uint64_t splitSections,
                                             int64_t dim, aclTensorList* out,
                                             uint64_t* workspaceSize, aclOpExecutor** executor) {
  return first_phase(__func__, workspaceSize, executor, [&] {
    return plan_even_split({self, "self"}, splitSections, dim, out);
  });
}
REAXIS_SECOND_PHASE(aclnnSplitTensor)

aclnnStatus aclnnSplitWithSizeGetWorkspaceSize(const aclTensor* self, const aclIntArray* splitSize,
                                               int64_t dim, aclTensorList* out,
                                               uint64_t* workspaceSize, aclOpExecutor** executor) {
  return first_phase(__func__, workspaceSize, executor, [&] {
    return plan_split({self, "self"}, splitSize, dim, out);
  });
}
REAXIS_SECOND_PHASE(aclnnSplitWithSize)
