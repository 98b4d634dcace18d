// What a pointer's type rules out: the usual causes are strides that count elements, and a plan for
// another type.
#include "core/fail.hpp"
#include "reaxis/plan.hpp"

namespace reaxis {
namespace {

// 4-bit elements are packed into words of any width.
void check_width(Index alignment, DType dtype, const char* pointer) {
  if (dtype.is_nibble() || alignment == 1 || dtype.width() >= alignment) return;
  fail(ErrorCode::invalid_type, pointer, " points to numbers of ", alignment,
       " bytes, but the elements are ", dtype, "; if that is meant, pass a void pointer");
}

// The low bits that no stride may have. Alignments are powers of two.
Index forbidden_stride_bits(Index alignment, DType dtype) {
  return (dtype.width() & (alignment - 1)) == 0 ? alignment - 1 : 0;
}

[[noreturn]] void refuse_stride(Index stride, Index alignment, const char* pointer) {
  refuse("the stride ", stride, " is no multiple of ", alignment, ", the alignment of ", pointer,
         ". Strides count bytes, not elements; for unaligned data, pass a void pointer");
}

}  // namespace

void detail::check_pointer(Index alignment, const TensorDesc& tensor) {
  const Index forbidden = forbidden_stride_bits(alignment, tensor.dtype);
  for (int axis = 0; axis < std::min(tensor.rank(), tensor.strides.size()); ++axis) {
    const Index stride = tensor.strides[axis];
    if ((stride & forbidden) != 0 && tensor.shape[axis] > 1 && element_count(tensor.shape) > 0) {
      refuse_stride(stride, alignment, "the view's pointer");
    }
  }
}

void detail::check_pointers(Index src_alignment, Index dst_alignment, const Problem& problem) {
  constexpr const char* kSrc = "the source pointer";
  constexpr const char* kDst = "the destination pointer";
  check_width(src_alignment, problem.src_dtype, kSrc);
  check_width(dst_alignment, problem.dst_dtype, kDst);
  const Index src_forbidden = forbidden_stride_bits(src_alignment, problem.src_dtype);
  const Index dst_forbidden = forbidden_stride_bits(dst_alignment, problem.dst_dtype);
  for (const Move& move : problem.moves) {
    for (const Axis& axis : move.axes) {
      if ((axis.src_stride & src_forbidden) != 0 && axis.valid() > 1 && move.element_count() > 0) {
        refuse_stride(axis.src_stride, src_alignment, kSrc);
      }
      if ((axis.dst_stride & dst_forbidden) != 0 && axis.extent > 1 && move.element_count() > 0) {
        refuse_stride(axis.dst_stride, dst_alignment, kDst);
      }
    }
  }
}

}  // namespace reaxis
