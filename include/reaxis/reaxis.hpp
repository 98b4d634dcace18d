// Everything in reaxis::reaxis. The MPI component has a header of its own, <reaxis/mpi.hpp>.
#pragma once

#include "reaxis/arithmetic.hpp"
#include "reaxis/ascend/ascendc.hpp"
#include "reaxis/ascend/scenes.hpp"
#include "reaxis/ascend/tiling.hpp"
#include "reaxis/convert.hpp"
#include "reaxis/cuda.hpp"
#include "reaxis/error.hpp"
#include "reaxis/files.hpp"
#include "reaxis/inplace.hpp"
#include "reaxis/layout.hpp"
#include "reaxis/move.hpp"
#include "reaxis/permute.hpp"
#include "reaxis/plan.hpp"
#include "reaxis/rearrange.hpp"
#include "reaxis/runtime.hpp"
#include "reaxis/view.hpp"
