// Sizes and shares, as all kernels count them.

// Before the guard, since a host's kernel_operator.h includes this file in turn.
#include "kernel_operator.h"
#ifndef REAXIS_KERNELS_COMMON_H
#define REAXIS_KERNELS_COMMON_H

#include "tiling_data.h"

namespace reaxis_kernels {

using AscendC::GlobalTensor;
using AscendC::LocalTensor;

constexpr int64_t kBlockBytes = 32;
/// The elements in a block.
template <class T>
constexpr int64_t kBlock = kBlockBytes / sizeof(T);
/// Of one DataCopy or DataCopyPad.
constexpr int64_t kMostBursts = 4095;

__aicore__ inline int64_t lesser(int64_t a, int64_t b) { return a < b ? a : b; }
__aicore__ inline int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
__aicore__ inline int64_t round_up(int64_t a, int64_t b) { return ceil_div(a, b) * b; }

/// The units from `begin` up to `end`.
struct Share {
  int64_t begin;
  int64_t end;
};

/// This core's, where each has `each`, and the first `longer` cores one more.
__aicore__ inline Share even_share(int64_t each, int64_t longer) {
  const int64_t core = AscendC::GetBlockIdx();
  return {core * each + lesser(core, longer), (core + 1) * each + lesser(core + 1, longer)};
}

/// This core's, where each has `each` until all `total` are dealt.
__aicore__ inline Share fixed_share(int64_t each, int64_t total) {
  const int64_t core = AscendC::GetBlockIdx();
  return {lesser(core * each, total), lesser((core + 1) * each, total)};
}

template <class T>
struct Operands {
  __aicore__ Operands(GM_ADDR input, GM_ADDR output) {
    x.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(input));
    y.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(output));
  }

  GlobalTensor<T> x;
  GlobalTensor<T> y;
};

}  // namespace reaxis_kernels

#endif
