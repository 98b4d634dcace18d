#include "cpu/run/direct.hpp"

#include <cstring>

#include "cpu/isa.hpp"

namespace reaxis::cpu {
namespace {

// The longest side of a matrix whose row tables go on the stack.
constexpr Index kMaxSide = 64;
// Smaller matrices are done before a kernel is found.
constexpr Index kMinSheetElements = 32;

template <class Inner>
void for_each_index(const Axis* axis, const Axis* end, const std::byte* src, std::byte* dst,
                    const Inner& inner) {
  if (axis == end) return inner(src, dst);
  const auto [extent, src_stride, dst_stride, padding] = *axis;
  for (Index i = 0; i < extent; ++i) {
    if (axis + 1 == end) {
      inner(src + i * src_stride, dst + i * dst_stride);
    } else {
      for_each_index(axis + 1, end, src + i * src_stride, dst + i * dst_stride, inner);
    }
  }
}

// A `Width` of 0 takes it at run time.
template <Index Width>
void copy_elements(const Axis* axes, const Axis* end, Index width, const std::byte* src,
                   std::byte* dst) {
  const Axis row = axes == end ? Axis(1, 0, 0) : *--end;
  const Axis column = axes == end ? Axis(1, 0, 0) : *--end;
  for_each_index(axes, end, src, dst, [=](const std::byte* from, std::byte* to) {
    for (Index i = 0; i < column.extent; ++i) {
#pragma GCC unroll 1
      for (Index j = 0; j < row.extent; ++j) {
        std::memcpy(to + i * column.dst_stride + j * row.dst_stride,
                    from + i * column.src_stride + j * row.src_stride, Width > 0 ? Width : width);
      }
    }
  });
}

// Uses a register kernel if the last two axes are a transposition.
bool try_transpose(const Axis* axes, const Axis* end, Index width, const std::byte* src,
                   std::byte* dst) {
  if (end - axes < 2) return false;
  const Axis rows = end[-1];
  const Axis columns = end[-2];
  if (rows.extent * columns.extent < kMinSheetElements || rows.dst_stride != width ||
      columns.src_stride != width || !has_squares(width) || rows.extent > kMaxSide ||
      columns.extent > kMaxSide) {
    return false;
  }
  Index src_rows[kMaxSide];
  Index out_rows[kMaxSide];
  for (Index i = 0; i < rows.extent; ++i) src_rows[i] = i * rows.src_stride;
  for (Index i = 0; i < columns.extent; ++i) out_rows[i] = i * columns.dst_stride;
  const Offsets once{0, 0};
  const Producer squares = active_isa().kernels->squares;
  for_each_index(axes, end - 2, src, dst, [&](const std::byte* from, std::byte* to) {
    squares(
        {from, to, &once, 1, src_rows, rows.extent, out_rows, columns.extent, width, width, width},
        nullptr);
  });
  return true;
}

}  // namespace

void move_directly(std::span<const Axis> move, Index width, const std::byte* src, std::byte* dst) {
  const Axis* axes = move.data();
  const Axis* end = axes + move.size();
  if (axes != end && end[-1].src_stride == width && end[-1].dst_stride == width) {
    width *= (--end)->extent;
  }
  if (try_transpose(axes, end, width, src, dst)) return;
  switch (width) {
    case 1:
      return copy_elements<1>(axes, end, width, src, dst);
    case 2:
      return copy_elements<2>(axes, end, width, src, dst);
    case 4:
      return copy_elements<4>(axes, end, width, src, dst);
    case 8:
      return copy_elements<8>(axes, end, width, src, dst);
    case 16:
      return copy_elements<16>(axes, end, width, src, dst);
    case 32:
      return copy_elements<32>(axes, end, width, src, dst);
    case 64:
      return copy_elements<64>(axes, end, width, src, dst);
    default:
      return copy_elements<0>(axes, end, width, src, dst);
  }
}

PlanInfo direct_info(const Move& move) {
  PlanInfo info;
  info.kernel = "loops on the calling thread";
  info.move = move;
  for (int axis = 0; axis < move.axes.size(); ++axis) {
    info.tile.push_back(move.axes[axis].extent);
    info.tile_order.push_back(axis);
  }
  info.tile_count = 1;
  return info;
}

}  // namespace reaxis::cpu
