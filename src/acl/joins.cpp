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

// Only the shapes count, since bounds are checked last.
Dims joined_shape(const Operation& operation, const Operands& parts) {
  std::vector<TensorDesc> shapes;
  for (const Operand& part : parts) shapes.emplace_back(part.shape(), DType{});
  return operation.result_shape(shapes, {});
}

Launch join(const Operation& operation, const Operands& parts, aclDataType type,
            const Operand& out) {
  const Region whole = out.writable();
  Launch launch;
  std::vector<Region> sources;
  for (const Operand& part : parts) {
    sources.push_back(part.region());
    if (part->type == type || whole.type == type) continue;
    // It is rounded to the joined type first, as if the result were made and then cast.
    sources.back() = launch.buffer(part.shape(), type);
    launch.copy(part.region(), sources.back());
  }
  launch.apply(operation, sources, std::span(&whole, 1));
  return launch;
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
  const Operation cat = Operation::concatenate(axis_of(dim, parts[0].shape().size(), "dim"));
  const Dims shape = joined_shape(cat, parts);
  if (element_count(shape) == 0) return {};
  out.check_shape(shape);
  return join(cat, parts, type, out);
}

Launch plan_stack(const Operands& parts, Index dim, const aclTensor* out_tensor) {
  const Operand out(out_tensor, "out", ACLNN_ERR_INNER_NULLPTR);
  if (parts.empty()) refuse("tensors is empty");
  const aclDataType type = joined_type(kPermute, parts, out);
  const int axis = axis_of(dim, parts[0].shape().size() + 1, "dim");
  const Operation stack = Operation::stack().then(Operation::move_axis(0, axis));
  out.check_shape(joined_shape(stack, parts));
  return join(stack, parts, type, out);
}

Launch split_into(const Operand& self, int axis, const std::vector<Index>& sizes,
                  const Operands& parts) {
  if (element_count(self.shape()) == 0) return {};
  const Region whole = self.region();
  const Operation split = Operation::split(axis, sizes);
  std::vector<Region> results;
  for (const Dims& shape : split.result_shapes(whole, {})) {
    const Operand& part = parts[results.size()];
    part.check_shape(shape);
    results.push_back(part.writable());
  }
  Launch launch;
  launch.apply(split, std::span(&whole, 1), results);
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
  return split_into(self, axis, {sizes.begin(), sizes.end()}, parts);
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
