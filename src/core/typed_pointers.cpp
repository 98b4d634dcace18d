// What a pointer's type rules out: the usual causes are strides that count elements, and a plan for
// another type.
#include "core/fail.hpp"
#include "core/number_kinds.hpp"
#include "reaxis/permute.hpp"

namespace reaxis {
namespace {

using detail::Pointee;

// C++ lets a complex number be read as two real ones.
bool can_store(DType pointed, DType elements) {
  return pointed.kind == DTypeKind::opaque || elements.kind == DTypeKind::opaque ||
         real_part(pointed) == real_part(elements.native()) ||
         (pointed.kind == DTypeKind::unsigned_int && pointed.bits == elements.bits);
}

// 4-bit elements are packed into words of any width.
void check_type(Pointee pointee, DType elements, const char* pointer) {
  if (elements.is_nibble()) return;
  if (elements.width() >= pointee.alignment && can_store(pointee.dtype, elements)) return;
  fail(ErrorCode::invalid_type, pointer, " points to ", pointee.dtype,
       " numbers, but the elements are ", elements, "; if that is meant, pass a void pointer");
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

void detail::check_different_types(DType src, DType dst) {
  if (src != dst || src.kind != DTypeKind::opaque) return;
  fail(ErrorCode::invalid_type, "cannot cast between two different types of ", src,
       " elements; declare their `DType::of`, or move their bits as one type");
}

void detail::check_pointer(Pointee pointee, const TensorDesc& tensor) {
  constexpr const char* kPointer = "the view's pointer";
  const Index alignment = pointee.alignment;
  if (tensor.dtype.width() >= alignment) check_type(pointee, tensor.dtype, kPointer);
  const Index forbidden = forbidden_stride_bits(alignment, tensor.dtype);
  for (int axis = 0; axis < std::min(tensor.rank(), tensor.strides.size()); ++axis) {
    const Index stride = tensor.strides[axis];
    if ((stride & forbidden) != 0 && tensor.shape[axis] > 1 && element_count(tensor.shape) > 0) {
      refuse_stride(stride, alignment, kPointer);
    }
  }
}

void detail::check_pointers(Pointee src, Pointee dst, const Problem& problem) {
  constexpr const char* kSrc = "the source pointer";
  constexpr const char* kDst = "the destination pointer";
  check_type(src, problem.src_dtype, kSrc);
  check_type(dst, problem.dst_dtype, kDst);
  if (problem.src_dtype.kind == DTypeKind::opaque && !problem.src_dtype.is_nibble() &&
      !can_store(src.dtype, dst.dtype) && !can_store(dst.dtype, src.dtype)) {
    fail(ErrorCode::invalid_type, "a plan for ", problem.src_dtype, " elements cannot cast ",
         src.dtype, " to ", dst.dtype, "; to move their bits, pass void pointers");
  }
  const Index src_forbidden = forbidden_stride_bits(src.alignment, problem.src_dtype);
  const Index dst_forbidden = forbidden_stride_bits(dst.alignment, problem.dst_dtype);
  for (const Move& move : problem.moves) {
    for (const Axis& axis : move.axes) {
      if ((axis.src_stride & src_forbidden) != 0 && axis.valid() > 1 && move.element_count() > 0) {
        refuse_stride(axis.src_stride, src.alignment, kSrc);
      }
      if ((axis.dst_stride & dst_forbidden) != 0 && axis.extent > 1 && move.element_count() > 0) {
        refuse_stride(axis.dst_stride, dst.alignment, kDst);
      }
    }
  }
}

}  // namespace reaxis
