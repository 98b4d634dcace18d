// The operations on one tile of a peer's window.
#pragma once

#include <cstddef>

#include "mpi/exposure.hpp"
#include "reaxis/plan.hpp"

namespace reaxis::mpi {

/// An MPI datatype that walks a box in row-major order, in units of `scalar`.
class BoxType {
 public:
  BoxType(const TensorDesc& box, MPI_Datatype scalar);
  BoxType(const BoxType&) = delete;
  BoxType& operator=(const BoxType&) = delete;
  ~BoxType();

  [[nodiscard]] MPI_Datatype type() const { return type_; }
  [[nodiscard]] int count() const { return count_; }

 private:
  MPI_Datatype type_;
  int count_;
  bool derived_ = false;
};

/// Throws unless the elements of `view` can be added to atomically.
void check_addable(const RemoteView& view);

/// The type in which MPI adds `dtype` correctly, or MPI_DATATYPE_NULL.
MPI_Datatype summable_scalar(DType dtype);

/// `sum += term`, over dense arrays of `bytes` bytes.
void add_arrays(const std::byte* term, std::byte* sum, Index bytes, DType dtype);

/// While it lives, no other rank or thread holds the mutex of `peer`.
class PeerLock {
 public:
  PeerLock(detail::Exposure& window, int peer);
  PeerLock(const PeerLock&) = delete;
  PeerLock& operator=(const PeerLock&) = delete;
  ~PeerLock();

 private:
  std::lock_guard<std::mutex> turn_;
  MPI_Win mutexes_;
  int peer_;
};

}  // namespace reaxis::mpi
