#pragma once

#include <cstddef>

#include "cpu/isa.hpp"
#include "reaxis/arithmetic.hpp"

namespace reaxis::cpu {

/// The cast and the arithmetic, applied to a tile on its way out. One is made for each run, without
/// allocating, and shared by its threads. `values` are dense source-typed elements, already in the
/// destination's order; no pointer need be aligned.
class Epilogue {
 public:
  /// `origin` is the destination pointer that the plan was run with.
  Epilogue(DType src, DType dst, const Arithmetic& arithmetic, const std::byte* origin, Isa isa);

  [[nodiscard]] bool reads_destination() const;

  /// Writes `count` results to `dst`, `dst_stride` bytes apart.
  void store(const std::byte* values, Index count, std::byte* dst, Index dst_stride) const;

  /// Computes into `results` what belongs in the dense run at `dst`, which is not touched; the
  /// caller streams it there. Only if the destination is not read.
  void compute(const std::byte* values, Index count, const std::byte* dst,
               std::byte* results) const;
};

}  // namespace reaxis::cpu
