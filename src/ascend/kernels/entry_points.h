// The kernels, as a host calls them inside reaxis::ascend::launch.
#pragma once

#include <stdint.h>

#include "tiling_data.h"

extern "C" {
void reaxis_transpose_kernel(uint8_t* x, uint8_t* perm, uint8_t* y, uint8_t* workspace,
                             uint8_t* tiling);
void reaxis_transpose_v2_kernel(uint8_t* x, uint8_t* perm, uint8_t* y, uint8_t* workspace,
                                uint8_t* tiling);
void reaxis_put_kernel(uint8_t* local, uint8_t* peer, uint8_t* tiling);
void reaxis_get_kernel(uint8_t* peer, uint8_t* local, uint8_t* tiling);
}
