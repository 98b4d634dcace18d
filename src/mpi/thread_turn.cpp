#include "mpi/thread_turn.hpp"

#include "core/fail.hpp"
#include "mpi/channel.hpp"

namespace reaxis::mpi {

ThreadTurn::ThreadTurn() {
  if (!mpi_is_running()) return;  // the call itself says so
  int level = MPI_THREAD_SINGLE;
  check_mpi(MPI_Query_thread(&level), "MPI_Query_thread");
  if (level == MPI_THREAD_MULTIPLE) return;
  if (level == MPI_THREAD_SERIALIZED) {
    // Recursive, since `on_tile` may start a transfer. Waiting for a collective call could hang.
    static std::recursive_mutex one_at_a_time;
    serial_ = std::unique_lock(one_at_a_time, std::try_to_lock);
    if (serial_) return;
    fail(ErrorCode::device, "MPI's thread level is MPI_THREAD_SERIALIZED, and another thread is ",
         "in a call; calls at the same time need MPI_THREAD_MULTIPLE");
  }
  int is_main = 0;
  check_mpi(MPI_Is_thread_main(&is_main), "MPI_Is_thread_main");
  if (is_main != 0) return;
  fail(ErrorCode::device, "MPI's thread level is ",
       level == MPI_THREAD_SINGLE ? "MPI_THREAD_SINGLE" : "MPI_THREAD_FUNNELED",
       ", so only the thread that initialized it may call it; others need MPI_THREAD_SERIALIZED");
}

}  // namespace reaxis::mpi
