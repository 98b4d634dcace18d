#include "reaxis/permute.hpp"

#include "core/fail.hpp"
#include "plan/execute.hpp"

namespace reaxis {
namespace {

Move lower(const TensorDesc& src, const TensorDesc& dst, const Dims& axes) {
  const Dims order = normalize_axes(axes, src.rank());
  check_tensor(src, "the source");
  check_destination(dst, "the destination");
  Move move;
  bool fits = dst.rank() == src.rank();
  for (int i = 0; fits && i < dst.rank(); ++i) {
    fits = dst.shape[i] == src.shape[order[i]];
    move.axes.push_back({dst.shape[i], src.strides[order[i]], dst.strides[i]});
  }
  if (!fits) {
    refuse("the destination has shape ", dst.shape, ", but shape ", src.shape, " permuted by ",
           axes, " is ", permuted_shape(src.shape, axes));
  }
  return move;
}

}  // namespace

void detail::permute_dense(const void* src, DType src_dtype, void* dst, DType dst_dtype,
                           const Dims& shape, const Dims& axes, const Options& options) {
  permute(ConstView(src, shape, src_dtype), View(dst, permuted_shape(shape, axes), dst_dtype), axes,
          options);
}

Dims normalize_axes(const Dims& axes, int rank) {
  if (axes.size() != rank) {
    refuse("axes ", axes, " has ", axes.size(), " entries, but the tensor has rank ", rank);
  }
  Dims order = axes;
  std::uint64_t seen = 0;
  for (Index& axis : order) {
    if (axis < -rank || axis >= rank) {
      refuse("axis ", axis, " in axes ", axes, " is out of range for rank ", rank);
    }
    if (axis < 0) axis += rank;
    if ((seen >> axis & 1U) != 0) refuse("axis ", axis, " is repeated in axes ", axes);
    seen |= std::uint64_t{1} << axis;
  }
  return order;
}

Dims reversed_axes(int rank) {
  Dims axes;
  for (int axis = rank - 1; axis >= 0; --axis) axes.push_back(axis);
  return axes;
}

Dims inverse_axes(const Dims& axes) {
  const Dims order = normalize_axes(axes, axes.size());
  Dims inverse = order;
  for (int i = 0; i < order.size(); ++i) inverse[order[i]] = i;
  return inverse;
}

Dims permuted_shape(const Dims& shape, const Dims& axes) {
  Dims result = normalize_axes(axes, shape.size());
  for (Index& entry : result) entry = shape[entry];
  return result;
}

Problem lower_permute(const TensorDesc& src, const TensorDesc& dst, const Dims& axes) {
  return {{lower(src, dst, axes)}, src.dtype, dst.dtype, src.device, dst.device};
}

Plan plan(const TensorDesc& src, const TensorDesc& dst, const Dims& axes,
          const PlanOptions& options) {
  return Plan(lower_permute(src, dst, axes), options);
}

Plan plan(const Dims& shape, const Dims& axes, DType dtype, const PlanOptions& options) {
  return plan({shape, dtype}, {permuted_shape(shape, axes), dtype}, axes, options);
}

void permute(const ConstView& src, const View& dst, const Dims& axes, const Options& options) {
  Move move = lower(src, dst, axes);
  execute_move(move, src, dst, options);
}

}  // namespace reaxis
