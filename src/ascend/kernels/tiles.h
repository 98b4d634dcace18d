// The boxes that a permutation is cut into, and how one lies in global memory and in the buffer.
#pragma once

#include "bursts.h"

namespace reaxis_kernels {

/// The input's order of axes, or the output's.
enum class Order { input, output };

/// A tile's strides in the buffer, in elements, for each axis of the input.
struct Placement {
  int64_t stride[kMostAxes];
};

/// Axes are numbered as in the input. At first there is one tile, the whole tensor.
class Tiles {
 public:
  __aicore__ Tiles(const Permutation& permutation, Order numbering, bool has_loop_mode = false)
      : permutation_(permutation), numbering_(numbering), has_loop_mode_(has_loop_mode) {
    int64_t in_stride = 1;
    int64_t out_stride = 1;
    for (int i = rank() - 1; i >= 0; --i) {
      Axis& in = axes_[i];
      in.range = {0, in.tile = permutation.shape[i]};
      in.in_stride = in_stride;
      in_stride *= permutation.shape[i];
      axes_[axis_at(Order::output, i)].out_stride = out_stride;
      out_stride *= permutation.shape[axis_at(Order::output, i)];
    }
  }

  __aicore__ int rank() const { return permutation_.rank; }
  __aicore__ int axis_at(Order order, int position) const {
    return order == Order::input ? position : permutation_.perm[position];
  }

  __aicore__ void cut(int axis, int64_t extent) { axes_[axis].tile = extent; }
  /// Cuts the axis at `position` of an order, and those before it into single layers.
  __aicore__ void cut_from(Order order, int position, int64_t extent) {
    for (int i = 0; i < position; ++i) cut(axis_at(order, i), 1);
    cut(axis_at(order, position), extent);
  }
  /// Leaves only the tiles of a range, which are cut from its start on.
  __aicore__ void restrict_to(int axis, Share range) { axes_[axis].range = range; }

  __aicore__ int64_t count() const {
    int64_t tiles = 1;
    for (int axis = 0; axis < rank(); ++axis) tiles *= pieces(axes_[axis]);
    return tiles;
  }
  __aicore__ int64_t largest_extent(int axis) const {
    return lesser(axes_[axis].tile, axes_[axis].range.end - axes_[axis].range.begin);
  }

  /// With room for the largest tile, in `order`, where the last `row_axes` axes form a row and
  /// each row starts on a block.
  template <class T>
  __aicore__ Placement place(Order order, int row_axes) const {
    Placement placement{};
    int64_t size = 1;
    for (int i = rank() - 1; i >= 0; --i) {
      if (i == rank() - 1 - row_axes) size = round_up(size, kBlock<T>);
      placement.stride[axis_at(order, i)] = size;
      size *= largest_extent(axis_at(order, i));
    }
    return placement;
  }

  /// Makes a tile the one that the calls below describe.
  __aicore__ void go_to(int64_t number) {
    for (int i = rank() - 1; i >= 0; --i) {
      Axis& axis = axes_[axis_at(numbering_, i)];
      axis.origin = axis.range.begin + number % pieces(axis) * axis.tile;
      axis.extent = lesser(axis.tile, axis.range.end - axis.origin);
      number /= pieces(axis);
    }
  }
  __aicore__ int64_t extent(int axis) const { return axes_[axis].extent; }
  __aicore__ int64_t global_stride(Order side, int axis) const {
    return side == Order::input ? axes_[axis].in_stride : axes_[axis].out_stride;
  }
  __aicore__ int64_t offset(Order side) const {
    int64_t sum = 0;
    for (int axis = 0; axis < rank(); ++axis) sum += axes_[axis].origin * global_stride(side, axis);
    return sum;
  }

  /// Between `placement` and the input or the output, whose last `row_axes` axes form a row.
  __aicore__ Bursts bursts(Order side, int row_axes, const Placement& placement) const {
    int64_t length = 1;
    for (int i = rank() - row_axes; i < rank(); ++i) length *= extent(axis_at(side, i));
    Bursts rows(offset(side), length, has_loop_mode_);
    for (int i = rank() - row_axes - 1; i >= 0; --i) {
      const int axis = axis_at(side, i);
      rows.repeat(extent(axis), global_stride(side, axis), placement.stride[axis]);
    }
    return rows;
  }

 private:
  struct Axis {
    Share range;
    int64_t tile;
    int64_t in_stride;
    int64_t out_stride;
    int64_t origin;
    int64_t extent;
  };

  __aicore__ static int64_t pieces(const Axis& axis) {
    return ceil_div(axis.range.end - axis.range.begin, axis.tile);
  }

  const Permutation& permutation_;
  Order numbering_;
  bool has_loop_mode_;
  Axis axes_[kMostAxes]{};
};

}  // namespace reaxis_kernels
