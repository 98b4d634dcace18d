#pragma once

#include "reaxis/move.hpp"
#include "reaxis/plan.hpp"
#include "reaxis/runtime.hpp"

namespace reaxis {

/// Whether these arguments of a call are valid, and ask for nothing but a move of whole bytes.
inline bool only_moves_bytes(const void* src, DType src_dtype, const void* dst, DType dst_dtype,
                             const Options& options) {
  return src != nullptr && dst != nullptr && src_dtype == dst_dtype && !src_dtype.is_nibble() &&
         options.arithmetic.is_identity() && options.threads >= 0 && options.threads <= kMaxThreads;
}

/// `execute` for one checked move between two views. It uses `move` as scratch, and touches the
/// heap only to make a plan that this thread does not remember.
void execute_move(Move& move, const ConstView& src, const View& dst, const Options& options);

}  // namespace reaxis
