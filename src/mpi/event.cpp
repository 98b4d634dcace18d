#include <algorithm>
#include <utility>
#include <vector>

#include "core/fail.hpp"
#include "mpi/exposure.hpp"
#include "mpi/tensors.hpp"
#include "mpi/thread_turn.hpp"
#include "reaxis/mpi/transfer.hpp"

namespace reaxis::mpi {

class detail::Pending {
 public:
  /// The request of a put completes when its source is free, which is before the data arrives.
  Pending(std::shared_ptr<WindowHandles> handles, int peer, MPI_Aint place, bool is_put)
      : handles_(std::move(handles)), peer_(peer), place_(place), is_put_(is_put) {}
  Pending(const Pending&) = delete;
  Pending& operator=(const Pending&) = delete;
  ~Pending() {
    if (!handles_ || !mpi_is_running()) return;
    MPI_Waitall(count(), requests_.data(), MPI_STATUSES_IGNORE);
    if (is_put_) MPI_Win_flush(peer_, handles_->data);
  }

  MPI_Request* next() { return &requests_.emplace_back(MPI_REQUEST_NULL); }

  bool complete(bool block) {
    if (!handles_) return true;
    if (!mpi_is_running()) fail(ErrorCode::device, "MPI is already finalized");
    const ThreadTurn turn;
    if (block) {
      check_mpi(MPI_Waitall(count(), requests_.data(), MPI_STATUSES_IGNORE), "MPI_Waitall");
    } else if (!requests_are_done() || (is_put_ && !peer_answers())) {
      return false;
    }
    if (is_put_) check_mpi(MPI_Win_flush(peer_, handles_->data), "MPI_Win_flush");
    handles_.reset();
    return true;
  }

 private:
  [[nodiscard]] int count() const { return static_cast<int>(requests_.size()); }

  bool requests_are_done() {
    int done = 0;
    check_mpi(MPI_Testall(count(), requests_.data(), &done, MPI_STATUSES_IGNORE), "MPI_Testall");
    return done != 0;
  }

  // Only a flush proves arrival, and MPI has none that can be tested. A read can, so the flush is
  // put off until one has come back.
  bool peer_answers() {
    if (!std::exchange(asked_, true)) {
      check_mpi(MPI_Rget(&answer_, 1, MPI_BYTE, peer_, place_, 1, MPI_BYTE, handles_->data, next()),
                "MPI_Rget");
    }
    return requests_are_done();
  }

  std::shared_ptr<WindowHandles> handles_;  // null once complete
  std::vector<MPI_Request> requests_;
  int peer_;
  MPI_Aint place_;
  bool is_put_;
  bool asked_ = false;
  std::byte answer_{};
};

namespace {

void check_dense(const TensorDesc& tensor, const char* name) {
  if (tensor.is_dense()) return;
  refuse("an asynchronous transfer needs contiguous data, but ", name, " has shape ", tensor.shape,
         " and byte strides ", tensor.strides);
}

// `local` is written only by a get, whose caller passed it as writable.
Event start(const detail::Exposure& window, const ConstView& local, const RemoteView& remote,
            bool is_put) {
  const ThreadTurn turn;
  check_dense(local, is_put ? "the source" : "the destination");
  check_dense(remote, "the remote view");
  const Index bytes = local.dense_bytes();
  if (bytes == 0) return {};
  auto* here = static_cast<std::byte*>(const_cast<void*>(local.data));
  if (window.is_self(remote.peer)) {
    std::byte* there = window.handles->base + remote.offset;
    execute(box_copy({bytes}, {1}, {1}, kUInt8), is_put ? here : there, is_put ? there : here,
            {.threads = 1});
    return {};
  }
  auto pending = std::make_shared<detail::Pending>(
      window.handles, remote.peer, window.displacement(remote.peer, remote.offset), is_put);
  for (Index done = 0; done < bytes; done += kMaxMessageBytes) {
    const int count = static_cast<int>(std::min(bytes - done, kMaxMessageBytes));
    const MPI_Aint place = window.displacement(remote.peer, remote.offset + done);
    if (is_put) {
      check_mpi(MPI_Rput(here + done, count, MPI_BYTE, remote.peer, place, count, MPI_BYTE,
                         window.win(), pending->next()),
                "MPI_Rput");
    } else {
      check_mpi(MPI_Rget(here + done, count, MPI_BYTE, remote.peer, place, count, MPI_BYTE,
                         window.win(), pending->next()),
                "MPI_Rget");
    }
  }
  return Event(std::move(pending));
}

}  // namespace

void Event::wait() {
  if (pending_) pending_->complete(true);
}

bool Event::test() { return !pending_ || pending_->complete(false); }

Event put_async(const ConstView& src, const RemoteView& dst) {
  return start(*window_for_put(src, dst), src, dst, true);
}

Event get_async(const RemoteView& src, const View& dst) {
  return start(*window_for_get(src, dst), dst, src, false);
}

}  // namespace reaxis::mpi
