#pragma once

#include <cstddef>

#include "mpi/schedule.hpp"

namespace reaxis::mpi {

/// Carries out a schedule, without allocating. `scratch` has `schedule.info.scratch_bytes` bytes.
void exchange(const Schedule& schedule, MPI_Comm comm, const std::byte* local, std::byte* out,
              std::byte* scratch);

}  // namespace reaxis::mpi
