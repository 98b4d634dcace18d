// Tensors that are spread over MPI ranks. Link reaxis::mpi.
#pragma once

#include "reaxis/error.hpp"
#include "reaxis/mpi/collective.hpp"
#include "reaxis/mpi/redistribute.hpp"
#include "reaxis/mpi/transfer.hpp"
#include "reaxis/mpi/window.hpp"
