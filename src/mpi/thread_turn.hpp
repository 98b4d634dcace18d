#pragma once

#include <mutex>

namespace reaxis::mpi {

/// Held through each call that communicates. Making one throws, on this rank alone, unless MPI's
/// thread level lets this thread call it now.
class ThreadTurn {
 public:
  ThreadTurn();

 private:
  std::unique_lock<std::recursive_mutex> serial_;
};

}  // namespace reaxis::mpi
