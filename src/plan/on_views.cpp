// Plans that know their tensors.
#include "core/fail.hpp"
#include "reaxis/plan.hpp"

namespace reaxis {
namespace {

void check_is_as_planned(const TensorDesc& given, const TensorDesc& planned, const char* name) {
  if (given.dtype != planned.dtype) {
    fail(ErrorCode::invalid_type, name, " has dtype ", given.dtype, ", but the plan is for ",
         planned.dtype);
  }
  bool is_same = given.shape == planned.shape && given.strides.size() == given.rank() &&
                 given.device == planned.device;
  for (int axis = 0; is_same && axis < given.rank(); ++axis) {
    is_same = given.shape[axis] <= 1 || given.strides[axis] == planned.strides[axis];
  }
  if (is_same) return;
  refuse(name, " has shape ", given.shape, " and strides ", given.strides, " on ", given.device,
         ", but the plan is for ", planned.shape, " and ", planned.strides, " on ", planned.device);
}

}  // namespace

Plan::Plan(const Problem& problem, const TensorDesc& src, const TensorDesc& dst,
           const PlanOptions& options)
    : Plan(problem, options) {
  check_tensor(src, "the source");
  check_tensor(dst, "the destination");
  tensors_ = std::make_shared<const std::pair<TensorDesc, TensorDesc>>(src, dst);
}

void Plan::run(const ConstView& src, const View& dst, const RunOptions& options) const {
  if (!tensors_) refuse("a plan that was made of moves alone has no shapes; pass pointers");
  check_is_as_planned(src, tensors_->first, "the source");
  check_is_as_planned(dst, tensors_->second, "the destination");
  run(src.data, dst.data, options);
}

}  // namespace reaxis
