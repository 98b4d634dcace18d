// The pads that repeat a tensor's own positions, as PyTorch's `pad` does in those modes.
#include "acl/executor.hpp"
#include "aclnnop/aclnn_circular_pad2d.h"
#include "aclnnop/aclnn_circular_pad3d.h"
#include "aclnnop/aclnn_reflection_pad1d.h"
#include "aclnnop/aclnn_reflection_pad2d.h"
#include "aclnnop/aclnn_reflection_pad3d.h"
#include "aclnnop/aclnn_replication_pad1d.h"
#include "aclnnop/aclnn_replication_pad2d.h"
#include "aclnnop/aclnn_replication_pad3d.h"
#include "reaxis/operation.hpp"

namespace reaxis::acl {
namespace {

Launch plan_border(PadMode mode, int padded_axes, const aclTensor* self_tensor,
                   const aclIntArray* counts, const aclTensor* out_tensor) {
  const Operand self(self_tensor, "self");
  const std::span<const int64_t> padding = values_of(counts, "padding");
  const Operand out(out_tensor, "out");
  const DType element = common_element(kPermute, self, out);
  const Dims shape = self.shape(padded_axes + 1, padded_axes + 2);
  if (std::ssize(padding) != 2 * Index{padded_axes}) {
    refuse("padding has ", padding.size(), " entries, but needs ", 2 * padded_axes);
  }
  Dims before = Dims::filled(shape.size(), 0);
  Dims after = before;
  Dims cut_before = before;
  Dims cut_after = before;
  for (Index pair = 0; pair < padded_axes; ++pair) {
    const Index axis = shape.size() - 1 - pair;
    before[axis] = padding[2 * pair];
    after[axis] = padding[2 * pair + 1];
    // A border holds the axis once at most, and a reflection leaves out its edge.
    const Index widest = std::max(before[axis], after[axis]);
    if (mode != PadMode::edge && widest > shape[axis] - (mode == PadMode::reflect ? 1 : 0)) {
      refuse("axis ", axis, " has ", shape[axis], " positions, which are too few to pad it by ",
             widest);
    }
    // Only a circular pad crops first.
    if (mode == PadMode::wrap && before[axis] < 0) std::swap(before[axis], cut_before[axis]);
    if (mode == PadMode::wrap && after[axis] < 0) std::swap(after[axis], cut_after[axis]);
  }
  Operation operation = Operation::border(before, after, mode);
  if (std::ranges::min(padding) < 0)
    operation = Operation::border(cut_before, cut_after).then(operation);
  out.check_shape(operation.result_shape(shape));
  return {self, out, operation.lower(self.view(element), out.view(element))};
}

}  // namespace
}  // namespace reaxis::acl

#define REAXIS_PAD(name, mode, axes)                                                    \
  aclnnStatus name##GetWorkspaceSize(const aclTensor* self, const aclIntArray* padding, \
                                     aclTensor* out, uint64_t* workspaceSize,           \
                                     aclOpExecutor** executor) {                        \
    return reaxis::acl::first_phase(__func__, workspaceSize, executor, [&] {            \
      return reaxis::acl::plan_border(reaxis::PadMode::mode, axes, self, padding, out); \
    });                                                                                 \
  }                                                                                     \
  REAXIS_SECOND_PHASE(name)

REAXIS_PAD(aclnnReflectionPad1d, reflect, 1)
REAXIS_PAD(aclnnReflectionPad2d, reflect, 2)
REAXIS_PAD(aclnnReflectionPad3d, reflect, 3)
REAXIS_PAD(aclnnReplicationPad1d, edge, 1)
REAXIS_PAD(aclnnReplicationPad2d, edge, 2)
REAXIS_PAD(aclnnReplicationPad3d, edge, 3)
REAXIS_PAD(aclnnCircularPad2d, wrap, 2)
REAXIS_PAD(aclnnCircularPad3d, wrap, 3)
