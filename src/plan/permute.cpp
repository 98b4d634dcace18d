#include "reaxis/permute.hpp"

#include <utility>

#include "core/fail.hpp"
#include "plan/execute.hpp"

namespace reaxis {
namespace {

// Below these, no offset can overflow.
constexpr Index kFewElements = Index{1} << 24;
constexpr Index kSmallStride = Index{1} << 32;

// Whether `axes` needs no `normalize_axes`, and `shape` is small, and not empty. For a tiny tensor
// the full checks would take longer than the move.
bool is_plain(const Dims& shape, const Dims& axes, DType src, DType dst) {
  const auto rank = static_cast<std::uint64_t>(shape.size());
  if (axes.size() != shape.size() || rank == kMaxRank) return false;
  std::uint64_t seen = 0;
  Index count = 1;
  for (const std::uint64_t axis : axes) {
    if (axis >= rank || shape[axis] <= 0 || shape[axis] >= kFewElements) return false;
    seen |= std::uint64_t{1} << axis;
    if ((count *= shape[axis]) >= kFewElements) return false;
  }
  const Index bits = src.bits | dst.bits;
  return seen + 1 == std::uint64_t{1} << rank && bits >= 0 && bits < kFewElements && bits % 8 == 0;
}

// The same for strides, with a destination that is dense in row-major or column-major order.
bool lower_plainly(const TensorDesc& src, const TensorDesc& dst, const Dims& axes, Move& move) {
  const int rank = axes.size();
  if (!is_plain(src.shape, axes, src.dtype, dst.dtype) || dst.rank() != rank ||
      src.strides.size() != rank || dst.strides.size() != rank) {
    return false;
  }
  Index row_major = dst.dtype.width();
  Index column_major = row_major;
  bool by_rows = true;
  bool by_columns = true;
  for (int i = 0, back = rank - 1; i < rank; ++i, --back) {
    const Axis axis{src.shape[axes[i]], src.strides[axes[i]], dst.strides[i]};
    if (dst.shape[i] != axis.extent || axis.src_stride <= -kSmallStride ||
        axis.src_stride >= kSmallStride) {
      return false;
    }
    by_columns &= axis.dst_stride == std::exchange(column_major, column_major * axis.extent);
    by_rows &= dst.strides[back] == std::exchange(row_major, row_major * src.shape[axes[back]]);
    move.axes.push_back(axis);
  }
  return by_rows || by_columns;
}

Move lower(const TensorDesc& src, const TensorDesc& dst, const Dims& axes) {
  Move move;
  if (lower_plainly(src, dst, axes, move)) return move;
  move.axes.resize(0);
  const Dims order = normalize_axes(axes, src.rank());
  check_tensor(src, "the source");
  check_destination(dst, "the destination");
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
  if (!is_plain(shape, axes, src_dtype, dst_dtype)) {
    return permute(ConstView(src, shape, src_dtype),
                   View(dst, permuted_shape(shape, axes), dst_dtype), axes, options);
  }
  Index src_strides[kMaxRank];
  Index stride = src_dtype.width();
  for (int i = shape.size() - 1; i >= 0; stride *= shape[i--]) src_strides[i] = stride;
  Move move;
  for (const Index axis : axes) move.axes.push_back({shape[axis], src_strides[axis], 0});
  stride = dst_dtype.width();
  for (int i = shape.size() - 1; i >= 0; stride *= move.axes[i--].extent) {
    move.axes[i].dst_stride = stride;
  }
  execute_checked({{&move, 1}, src_dtype, dst_dtype}, src, dst, options);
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
  return Plan(lower_permute(src, dst, axes), src, dst, options);
}

Plan plan(const Dims& shape, const Dims& axes, DType dtype, const PlanOptions& options) {
  return plan({shape, dtype}, {permuted_shape(shape, axes), dtype}, axes, options);
}

void permute(const ConstView& src, const View& dst, const Dims& axes, const Options& options) {
  Move move = lower(src, dst, axes);
  execute_move(move, src, dst, options);
}

}  // namespace reaxis
