// The part of AscendC that moves data, for a host compiler. Calls run on reaxis' simulator, inside
// reaxis::ascend::launch. Each has a last parameter that AscendC's lacks: the line of its caller.
#pragma once

// Defined only by this header, for kernels that need to tell it from CANN's.
#define REAXIS_ASCENDC 1

#define __global__
#define __aicore__
#define __gm__
#define __ubuf__
#define __simt_vf__
#define LAUNCH_BOUND(threads)
#define GM_ADDR __gm__ uint8_t*

// Names the structure that GET_TILING_DATA reads.
#define REGISTER_TILING_DEFAULT(type) using RegisteredTilingData = type
#define GET_TILING_DATA_WITH_STRUCT(type, name, tiling) \
  const type name = ::AscendC::detail::tiling_data<type>(tiling)
#define GET_TILING_DATA(name, tiling) \
  GET_TILING_DATA_WITH_STRUCT(RegisteredTilingData, name, tiling)
#define TILING_KEY_IS(key) (::reaxis::ascend::simulator::tiling_key() == (key))

#include "ascendc/moves.h"
#include "ascendc/simt.h"
#include "ascendc/synchronisation.h"
#include "ascendc/tensors.h"
#include "ascendc/transpose.h"
// Last, since it is written in all the above.
#include "kernels/scenes.h"
