#include "mpi/remote.hpp"

#include "core/fail.hpp"
#include "core/number_kinds.hpp"
#include "mpi/tensors.hpp"

namespace reaxis::mpi {
namespace {

// Unsigned sums wrap, and have the bits of the signed ones.
template <class Unsigned>
void add_wrapping(const std::byte* term, std::byte* sum, Index bytes) {
  const auto* terms = reinterpret_cast<const Unsigned*>(term);
  auto* sums = reinterpret_cast<Unsigned*>(sum);
  for (Index i = 0; i < bytes / Index{sizeof(Unsigned)}; ++i) sums[i] += terms[i];
}

}  // namespace

BoxType::BoxType(const TensorDesc& box, MPI_Datatype scalar) : type_(scalar) {
  int scalar_bytes = 0;
  check_mpi(MPI_Type_size(scalar, &scalar_bytes), "MPI_Type_size");
  Index run = box.dtype.width();
  int axis = box.rank() - 1;
  for (; axis >= 0 && (box.shape[axis] == 1 || box.strides[axis] == run); --axis) {
    run *= box.shape[axis];
  }
  count_ = static_cast<int>(run / scalar_bytes);
  for (; axis >= 0; --axis) {
    if (box.shape[axis] == 1) continue;
    MPI_Datatype outer = MPI_DATATYPE_NULL;
    const int status = MPI_Type_create_hvector(static_cast<int>(box.shape[axis]), count_,
                                               box.strides[axis], type_, &outer);
    if (derived_) MPI_Type_free(&type_);
    check_mpi(status, "MPI_Type_create_hvector");
    type_ = outer;
    count_ = 1;
    derived_ = true;
  }
  if (derived_) check_mpi(MPI_Type_commit(&type_), "MPI_Type_commit");
}

BoxType::~BoxType() {
  if (derived_) MPI_Type_free(&type_);
}

void check_addable(const RemoteView& view) {
  const DType part = real_part(view.dtype);
  if (!is_number(view.dtype) || part.is_swapped() || !(is_integer(part) || is_common_float(part))) {
    fail(ErrorCode::invalid_type, "add needs integers, floats of 16 to 64 bits or complex numbers",
         " in native byte order, not ", view.dtype, " elements");
  }
  const Index alignment = part.width();
  bool aligned = view.offset % alignment == 0;
  for (int axis = 0; axis < view.rank(); ++axis) {
    aligned &= view.shape[axis] == 1 || view.strides[axis] % alignment == 0;
  }
  if (!aligned && view.dense_bytes() > 0) {
    refuse("add needs aligned elements, but offset ", view.offset, " and byte strides ",
           view.strides, " are not all multiples of ", alignment);
  }
}

MPI_Datatype summable_scalar(DType dtype) {
  // MPI has no 16-bit floats. It has 8- and 16-bit integers, but Open MPI 4.1's vector code
  // saturates their sums while its scalar code wraps, so a result would depend on its position.
  if (is_integer(dtype) && dtype.bits == 32) return MPI_UINT32_T;
  if (is_integer(dtype) && dtype.bits == 64) return MPI_UINT64_T;
  if (real_part(dtype) == kFloat32) return MPI_FLOAT;
  if (real_part(dtype) == kFloat64) return MPI_DOUBLE;
  return MPI_DATATYPE_NULL;
}

void add_arrays(const std::byte* term, std::byte* sum, Index bytes, DType dtype) {
  const DType scalar = real_part(dtype);
  const Index width = scalar.width();
  if (MPI_Datatype summable = summable_scalar(dtype); summable != MPI_DATATYPE_NULL) {
    check_mpi(MPI_Reduce_local(term, sum, static_cast<int>(bytes / width), summable, MPI_SUM),
              "MPI_Reduce_local");
  } else if (!is_integer(scalar)) {
    execute(box_copy({bytes / width}, {width}, {width}, scalar), term, sum,
            {.threads = 1, .arithmetic = {.beta = 1.0}});
  } else if (width == 1) {
    add_wrapping<std::uint8_t>(term, sum, bytes);
  } else {
    add_wrapping<std::uint16_t>(term, sum, bytes);
  }
}

PeerLock::PeerLock(detail::Exposure& window, int peer)
    : turn_(window.adding), mutexes_(window.handles->mutexes), peer_(peer) {
  if (mutexes_ == MPI_WIN_NULL) return;
  check_mpi(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer, 0, mutexes_), "MPI_Win_lock");
  // MPI may put off taking the lock, but not past a completed read under it.
  std::byte ignored{};
  check_mpi(MPI_Get(&ignored, 1, MPI_BYTE, peer, 0, 1, MPI_BYTE, mutexes_), "MPI_Get");
  check_mpi(MPI_Win_flush(peer, mutexes_), "MPI_Win_flush");
}

PeerLock::~PeerLock() {
  if (mutexes_ != MPI_WIN_NULL) MPI_Win_unlock(peer_, mutexes_);
}

}  // namespace reaxis::mpi
