#include "reaxis/permute.hpp"

#include "core/fail.hpp"
#include "core/overlap.hpp"
#include "cpu/direct.hpp"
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

// Checks, simplifies and runs a tiny dense permutation in two passes over its axes. Anything else,
// a mistake included, is left to the general path.
bool permuted_tiny(const std::byte* src, std::byte* dst, const Dims& shape, const Dims& axes,
                   Index width) {
  const int rank = shape.size();
  if (axes.size() != rank || width < 1 || !cpu::is_tiny(1, width)) return false;
  Index strides[kMaxRank];
  Index bytes = width;
  // A short last axis that stays is copied as one element.
  Index runs = 1;
  for (int axis = rank - 1; axis >= 0; --axis) {
    if (shape[axis] < 1 || shape[axis] > cpu::kMaxTinyElements) return false;
    strides[axis] = bytes;
    bytes *= shape[axis];
    const bool is_run = axis == rank - 1 && axes[axis] == axis && cpu::is_tiny(1, bytes);
    if (!is_run) runs *= shape[axis];
    if (runs > cpu::kMaxTinyElements) return false;
  }
  if (ranges_overlap(src, {0, bytes}, dst, {0, bytes})) return false;

  Axis move[kMaxRank];
  Axis* const end = std::end(move);
  Axis* first = end;
  std::uint64_t seen = 0;
  Index dst_stride = width;
  for (int i = rank - 1; i >= 0; --i) {
    const Index axis = axes[i] < 0 ? axes[i] + rank : axes[i];
    if (axis < 0 || axis >= rank || (seen >> axis & 1U) != 0) return false;
    seen |= std::uint64_t{1} << axis;
    if (first != end && strides[axis] == first->extent * first->src_stride) {
      first->extent *= shape[axis];
    } else if (shape[axis] > 1) {
      *--first = {shape[axis], strides[axis], dst_stride};
    }
    dst_stride *= shape[axis];
  }
  cpu::move_directly({first, end}, width, src, dst);
  return true;
}

}  // namespace

void detail::permute_dense(const void* src, DType src_dtype, void* dst, DType dst_dtype,
                           const Dims& shape, const Dims& axes, const Options& options) {
  if (only_moves_bytes(src, src_dtype, dst, dst_dtype, options) &&
      permuted_tiny(static_cast<const std::byte*>(src), static_cast<std::byte*>(dst), shape, axes,
                    src_dtype.width())) {
    return;
  }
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
