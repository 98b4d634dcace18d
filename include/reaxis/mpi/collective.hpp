// A collective call checks its arguments together with the other ranks before any data moves. If
// one rank's are wrong, or two ranks disagree, all of them throw the same `Error`.
#pragma once

#include <mpi.h>

#include "reaxis/error.hpp"

namespace reaxis::mpi {

/// For a rank that cannot reach its next collective reaxis call on `comm`, say because an
/// allocation failed. Takes the place of that call, which then throws on the other ranks too.
[[noreturn]] REAXIS_API void fail_together(MPI_Comm comm, const Error& error);

}  // namespace reaxis::mpi
