#pragma once

#include <span>

#include "reaxis/move.hpp"
#include "reaxis/plan.hpp"

namespace reaxis {

/// A problem whose moves are borrowed.
struct ProblemView {
  std::span<const Move> moves;
  DType src_dtype;
  DType dst_dtype;
  Device src_device{};
  Device dst_device{};
};

/// `execute` for moves that have been checked. It touches the heap only to make a plan, once one
/// pays.
void execute_checked(const ProblemView& problem, const void* src, void* dst,
                     const Options& options);

/// The same between two views, of which it takes the data, the type and the device.
inline void execute_moves(std::span<const Move> moves, const ConstView& src, const View& dst,
                          const Options& options) {
  execute_checked({moves, src.dtype, dst.dtype, src.device, dst.device}, src.data, dst.data,
                  options);
}

inline void execute_move(const Move& move, const ConstView& src, const View& dst,
                         const Options& options) {
  execute_moves({&move, 1}, src, dst, options);
}

}  // namespace reaxis
