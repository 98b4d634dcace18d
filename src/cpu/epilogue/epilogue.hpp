#pragma once

#include <cstddef>
#include <optional>

#include "cpu/epilogue/cast.hpp"
#include "cpu/epilogue/kernels/epilogue_kernels.hpp"
#include "cpu/isa.hpp"
#include "reaxis/arithmetic.hpp"

namespace reaxis::cpu {

/// The cast and the arithmetic, applied to a tile on its way out. One is made for each run, without
/// allocating, and shared by its threads. `values` are dense source-typed elements, already in the
/// destination's order; no pointer need be aligned. A result does not depend on how runs are cut.
class Epilogue {
 public:
  /// `origin` is the destination pointer that the plan was run with.
  Epilogue(DType src, DType dst, const Arithmetic& arithmetic, const std::byte* origin,
           const Isa& isa);

  [[nodiscard]] bool reads_destination() const { return formula_.reads_destination; }
  /// Whether a result depends on nothing but its value.
  [[nodiscard]] bool is_uniform() const { return channels_ == nullptr && !reads_destination(); }

  /// Writes `count` results to `dst`, `dst_stride` bytes apart.
  void store(const std::byte* values, Index count, std::byte* dst, Index dst_stride) const;

  /// Computes into `results` what belongs in the dense run at `dst`, which is not touched; the
  /// caller streams it there. Only if the destination is not read.
  void compute(const std::byte* values, Index count, const std::byte* dst,
               std::byte* results) const;

 private:
  /// Around the kernel, where the pair of types has none of its own.
  struct Stages {
    Cast widen_values;
    Cast widen_results;
    Cast narrow;
  };

  void run_whole(const RunTerms& terms, const std::byte* values, Index count,
                 std::byte* results) const;
  void run_cast(const std::byte* values, Index count, std::byte* results) const;
  void run_in_stages(const RunTerms& terms, const std::byte* values, Index count,
                     std::byte* results) const;
  void run_kernel(const RunTerms& terms, const std::byte* values, Index count,
                  std::byte* results) const;
  void run_padded(const RunTerms& terms, const std::byte* values, Index count,
                  std::byte* results) const;
  void compute_by_channel(const std::byte* values, Index count, const std::byte* dst,
                          std::byte* results) const;
  void store_strided(const std::byte* values, Index count, std::byte* dst, Index dst_stride) const;

  Formula formula_;
  /// A common pair has only the kernel. Any other has only the cast or, with arithmetic, the kernel
  /// for float32, float64 or a complex type, and the stages.
  EpilogueKernel kernel_ = nullptr;
  std::optional<Cast> cast_;
  std::optional<Stages> stages_;
  Index src_width_;
  Index dst_width_;
  /// The fewest elements that the kernel takes.
  Index min_count_;
  const PerChannel::Tables* channels_;
  const std::byte* origin_;
};

}  // namespace reaxis::cpu
