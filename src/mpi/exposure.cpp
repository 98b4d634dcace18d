#include "mpi/exposure.hpp"

#include <tuple>

#include "core/fail.hpp"
#include "mpi/tensors.hpp"

namespace reaxis::mpi {
namespace {

std::shared_ptr<detail::Exposure> window_for(const ConstView& local, const char* local_name,
                                             const RemoteView& remote) {
  std::shared_ptr<detail::Exposure> window = remote.window.lock();
  if (!window || !mpi_is_running()) refuse("the window of the remote view is closed");
  window->check_inside(remote);
  check_host_tensor(local, local_name);
  if (local.dtype != remote.dtype) {
    fail(ErrorCode::invalid_type, local_name, " has dtype ", local.dtype,
         ", but the remote view has dtype ", remote.dtype);
  }
  if (local.shape != remote.shape) {
    refuse(local_name, " has shape ", local.shape, ", but the remote view has shape ",
           remote.shape);
  }
  if (local.data == nullptr && local.dense_bytes() > 0) {
    refuse("the pointer to ", local_name, " is null");
  }
  return window;
}

}  // namespace

WindowHandles::~WindowHandles() {
  // A window that was never freed may still be written to.
  if (data != MPI_WIN_NULL) std::ignore = own_memory.release();
}

void WindowHandles::free_together() {
  if (data == MPI_WIN_NULL) return;
  check_mpi(MPI_Win_unlock_all(data), "MPI_Win_unlock_all");
  check_mpi(MPI_Win_free(&data), "MPI_Win_free");
  if (mutexes != MPI_WIN_NULL) check_mpi(MPI_Win_free(&mutexes), "MPI_Win_free");
}

void detail::Exposure::check_peer(int peer) const {
  if (peer < 0 || peer >= std::ssize(regions)) {
    refuse("peer is ", peer, ", but the window has ranks 0 to ", regions.size() - 1);
  }
}

void detail::Exposure::check_inside(const RemoteView& view) const {
  check_peer(view.peer);
  check_host_tensor(view, "the remote view");
  const Range span = span_of(view);
  const Index size = regions[view.peer].bytes;
  if (!span.empty() && (view.offset < -span.begin || view.offset > size - span.end)) {
    refuse("the remote view of shape ", view.shape, " and byte strides ", view.strides,
           " at offset ", view.offset, " lies outside the window of rank ", view.peer,
           ", which has ", size, " bytes");
  }
}

void detail::Exposure::flush(int peer) const {
  if (win() != MPI_WIN_NULL) check_mpi(MPI_Win_flush(peer, win()), "MPI_Win_flush");
}

void detail::Exposure::sync() const {
  if (win() != MPI_WIN_NULL) check_mpi(MPI_Win_sync(win()), "MPI_Win_sync");
}

std::shared_ptr<detail::Exposure> window_for_put(const ConstView& src, const RemoteView& dst) {
  auto window = window_for(src, "the source", dst);
  check_destination(dst, "the remote view");
  return window;
}

std::shared_ptr<detail::Exposure> window_for_get(const RemoteView& src, const View& dst) {
  auto window = window_for(dst, "the destination", src);
  check_destination(dst, "the destination");
  return window;
}

}  // namespace reaxis::mpi
