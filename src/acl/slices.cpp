// The operators that take a box out of a tensor, or put boxes of it in other places.
#include <algorithm>
#include <bit>
#include <limits>

#include "acl/executor.hpp"
#include "aclnnop/aclnn_constant_pad_nd.h"
#include "aclnnop/aclnn_roll.h"
#include "aclnnop/aclnn_slice.h"
#include "aclnnop/aclnn_slice_v2.h"
#include "aclnnop/aclnn_strided_slice.h"
#include "reaxis/operation.hpp"

namespace reaxis::acl {
namespace {

using Values = std::span<const int64_t>;

// Python's start:end:step.
Region python_slice(const Region& whole, int axis, Index start, Index end, Index step) {
  const Index extent = whole.shape[axis];
  const Index first = step > 0 ? 0 : -1;
  const auto placed = [&](Index at) {
    return std::clamp(at < 0 ? at + extent : at, first, extent + first);
  };
  const Index distance = placed(end) - placed(start);
  const bool reaches = step > 0 ? distance > 0 : distance < 0;
  const Index count = reaches ? (distance + (step > 0 ? -1 : 1)) / step + 1 : 0;
  return whole.sliced(axis, placed(start), count, step);
}

void check_lengths(std::initializer_list<Values> arrays, const char* names) {
  for (const Values array : arrays) {
    if (array.size() == arrays.begin()->size()) continue;
    refuse(names, " must be equally long, but have ", arrays.begin()->size(), " and ", array.size(),
           " entries");
  }
}

Launch slice_axes(const Operand& self, Values starts, Values ends, Values axes, Values steps,
                  const Operand& out, const char* axis_name) {
  common_element(kSlice, self, out);
  check_lengths({axes, starts, ends, steps}, "axes, starts, ends and steps");
  Region part = self.region();
  unsigned seen = 0;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const int axis = axis_of(axes[i], part.rank(), axis_name);
    if ((seen >> axis & 1U) != 0) refuse("axes names axis ", axis, " twice");
    if (steps[i] <= 0) refuse("a step must be positive, not ", steps[i]);
    seen |= 1U << axis;
    part = python_slice(part, axis, starts[i], ends[i], steps[i]);
  }
  out.check_shape(part.shape);
  return {part, out.writable()};
}

Launch plan_slice(const Operand& self, int64_t dim, int64_t start, int64_t end, int64_t step,
                  const aclTensor* out) {
  return slice_axes(self, {&start, 1}, {&end, 1}, {&dim, 1}, {&step, 1}, {out, "out"}, "dim");
}

Launch plan_slices(const Operand& self, const aclIntArray* starts, const aclIntArray* ends,
                   const aclIntArray* axes, const aclIntArray* steps, const aclTensor* out) {
  return slice_axes(self, values_of(starts, "starts"), values_of(ends, "ends"),
                    values_of(axes, "axes"), values_of(steps, "steps"), {out, "out"},
                    "an entry of axes");
}

struct Masks {
  int64_t begin;
  int64_t end;
  int64_t ellipsis;
  int64_t new_axis;
  int64_t shrink;
};

bool has_bit(int64_t mask, std::size_t i) { return (mask >> i & 1) != 0; }

// Each entry is an item of a NumPy index: "...", None, an integer or a slice, in that precedence.
Region indexed(Region part, Values begin, Values end, Values steps, const Masks& masks) {
  int unnamed = part.rank();
  for (std::size_t i = 0; i < steps.size(); ++i) {
    unnamed -= has_bit(masks.ellipsis | masks.new_axis, i) ? 0 : 1;
  }
  if (unnamed < 0)
    refuse("begin indexes ", part.rank() - unnamed, " axes, but self has ", part.rank());
  constexpr Index kFar = std::numeric_limits<Index>::max();
  int axis = 0;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (has_bit(masks.ellipsis, i)) {
      axis += unnamed;
    } else if (has_bit(masks.new_axis, i)) {
      part = part.with_axis(axis++);
    } else if (has_bit(masks.shrink, i)) {
      const Index extent = part.shape[axis];
      if (begin[i] < -extent || begin[i] >= extent) {
        refuse("begin[", i, "] is ", begin[i], ", which is out of range for ", extent,
               " positions");
      }
      part = part.sliced(axis, begin[i] < 0 ? begin[i] + extent : begin[i], 1).without_axis(axis);
    } else {
      const Index past = steps[i] > 0 ? kFar : -kFar;
      part = python_slice(part, axis++, has_bit(masks.begin, i) ? -past : begin[i],
                          has_bit(masks.end, i) ? past : end[i], steps[i]);
    }
  }
  return part;
}

Launch plan_strided_slice(const Operand& self, const aclIntArray* begins, const aclIntArray* ends,
                          const aclIntArray* strides, const Masks& masks,
                          const aclTensor* out_tensor) {
  const Values begin = values_of(begins, "begin");
  const Values end = values_of(ends, "end");
  const Values steps = values_of(strides, "strides");
  const Operand out(out_tensor, "out");
  common_element(kStridedSlice, self, out);
  const Dims shape = self.shape();
  check_lengths({begin, end, steps}, "begin, end and strides");
  constexpr std::size_t kMaskBits = 64;
  if (steps.size() > kMaskBits)
    refuse("strides has ", steps.size(), " entries; the limit is ", kMaskBits);
  if (std::popcount(static_cast<uint64_t>(masks.ellipsis)) > 1) {
    refuse("ellipsisMask is ", masks.ellipsis, ", but it may have only one bit");
  }
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (steps[i] == 0 || (steps[i] < 0 && has_bit(masks.shrink, i))) {
      refuse("strides[", i, "] is ", steps[i], steps[i] == 0 ? "" : ", but its axis shrinks");
    }
  }
  if (element_count(shape) == 0) return {};
  Region part = indexed(self.region(), begin, end, steps, masks);
  // CANN takes a scalar for a tensor of shape [1], and the reverse.
  if (part.rank() + out.rank() == 1 && element_count(part.shape) == 1) {
    part = part.reshaped(Dims::filled(out.rank(), 1));
  }
  out.check_shape(part.shape);
  return {part, out.writable()};
}

Dims padded_shape(Dims shape, Values pad) {
  if (pad.size() % 2 != 0 || std::ssize(pad) > 2 * Index{shape.size()}) {
    refuse("pad has ", pad.size(), " entries, but needs a pair for each of at most ", shape.size(),
           " axes");
  }
  const bool grows = std::ranges::any_of(pad, [](Index count) { return count > 0; });
  for (std::size_t i = 0; i < pad.size(); i += 2) {
    const Index axis = shape.size() - 1 - static_cast<Index>(i / 2);
    const Index extent = shape[axis];
    const bool fits = std::min(pad[i], pad[i + 1]) >= -extent &&
                      !__builtin_add_overflow(shape[axis], pad[i], &shape[axis]) &&
                      !__builtin_add_overflow(shape[axis], pad[i + 1], &shape[axis]);
    if (!fits || shape[axis] < (grows ? 1 : 0)) {
      refuse("axis ", axis, " has ", extent, " positions, and cannot be padded by ", pad[i],
             " and ", pad[i + 1]);
    }
  }
  return shape;
}

Launch plan_pad(const Operand& self, const aclIntArray* counts, const aclScalar* value,
                const aclTensor* out_tensor) {
  const Values pad = values_of(counts, "pad");
  aclScalar filler = *required(value, "value", ACLNN_ERR_PARAM_NULLPTR);
  const Operand out(out_tensor, "out");
  common_element(kCopy, self, out);
  if (self->format != ACL_FORMAT_ND && self->format != out->format) {
    refuse("self has format ", self->format, ", which is neither ND nor out's format ",
           out->format);
  }
  out.check_shape(padded_shape(self.shape(), pad));
  // Zero bits need no cast, so they also serve the types that have none.
  if (filler.bytes == decltype(filler.bytes){}) filler.type = out->type;

  // Axis by axis, the borders are filled and cut off, until the place of what is kept remains.
  const Region constant = Launch::constant(filler);
  Region kept = self.region();
  Region place = out.writable();
  Launch launch;
  for (auto pair = std::ssize(pad) / 2 - 1; pair >= 0; --pair) {
    const int axis = kept.rank() - 1 - static_cast<int>(pair);
    const Index before = std::max<Index>(pad[2 * pair], 0);
    const Index after = std::max<Index>(pad[2 * pair + 1], 0);
    const Index count = place.shape[axis] - before - after;
    for (const Region& border :
         {place.sliced(axis, 0, before), place.sliced(axis, before + count, after)}) {
      launch.copy(constant.broadcast(border.shape), border);
    }
    kept = kept.sliced(axis, before - pad[2 * pair], count);
    place = place.sliced(axis, before, count);
  }
  launch.copy(kept, place);
  return launch;
}

Launch plan_roll(const Operand& x, const aclIntArray* shift_array, const aclIntArray* dim_array,
                 const aclTensor* out_tensor) {
  const Values shifts = values_of(shift_array, "shifts");
  const Values dims = values_of(dim_array, "dims");
  const Operand out(out_tensor, "out");
  const DType element = common_element(kRoll, x, out);
  const Dims shape = x.shape();
  out.check_shape(shape);
  if (shifts.size() != std::max<std::size_t>(dims.size(), 1)) {
    refuse("shifts has ", shifts.size(),
           " entries, but needs one for each of dims, or one in all if dims is empty");
  }
  if (element_count(shape) == 0) return {};
  std::optional<Dims> axes;
  if (!dims.empty()) axes = dims;
  for (const int64_t dim : dims) axis_of(dim, shape.size(), "an entry of dims");
  return {x, out, Operation::roll(shifts, axes).lower(x.view(element), out.view(element))};
}

}  // namespace
}  // namespace reaxis::acl

using namespace reaxis::acl;

aclnnStatus aclnnSliceGetWorkspaceSize(const aclTensor* self, int64_t dim, int64_t start,
                                       int64_t end, int64_t step, aclTensor* out,
                                       uint64_t* workspaceSize, aclOpExecutor** executor) {
  return first_phase(__func__, workspaceSize, executor, [&] {
    return plan_slice({self, "self"}, dim, start, end, step, out);
  });
}
REAXIS_SECOND_PHASE(aclnnSlice)

aclnnStatus aclnnSliceV2GetWorkspaceSize(const aclTensor* self, const aclIntArray* starts,
                                         const aclIntArray* ends, const aclIntArray* axes,
                                         const aclIntArray* steps, aclTensor* out,
                                         uint64_t* workspaceSize, aclOpExecutor** executor) {
  return first_phase(__func__, workspaceSize, executor, [&] {
    return plan_slices({self, "self"}, starts, ends, axes, steps, out);
  });
}
REAXIS_SECOND_PHASE(aclnnSliceV2)

aclnnStatus aclnnStridedSliceGetWorkspaceSize(const aclTensor* self, const aclIntArray* begin,
                                              const aclIntArray* end, const aclIntArray* strides,
                                              int64_t beginMask, int64_t endMask,
                                              int64_t ellipsisMask, int64_t newAxisMask,
                                              int64_t shrinkAxisMask, aclTensor* out,
                                              uint64_t* workspaceSize, aclOpExecutor** executor) {
  return first_phase(__func__, workspaceSize, executor, [&] {
    return plan_strided_slice({self, "self"}, begin, end, strides,
                              {beginMask, endMask, ellipsisMask, newAxisMask, shrinkAxisMask}, out);
  });
}
REAXIS_SECOND_PHASE(aclnnStridedSlice)

aclnnStatus aclnnConstantPadNdGetWorkspaceSize(const aclTensor* self, const aclIntArray* pad,
                                               const aclScalar* value, aclTensor* out,
                                               uint64_t* workspaceSize, aclOpExecutor** executor) {
  return first_phase(__func__, workspaceSize, executor, [&] {
    return plan_pad({self, "self"}, pad, value, out);
  });
}
REAXIS_SECOND_PHASE(aclnnConstantPadNd)

aclnnStatus aclnnRollGetWorkspaceSize(const aclTensor* x, const aclIntArray* shifts,
                                      const aclIntArray* dims, aclTensor* out,
                                      uint64_t* workspaceSize, aclOpExecutor** executor) {
  return first_phase(__func__, workspaceSize, executor, [&] {
    return plan_roll({x, "x"}, shifts, dims, out);
  });
}
REAXIS_SECOND_PHASE(aclnnRoll)
