// Tensor contractions. reaxis moves the operands, as little as it can, and a BLAS of the caller's
// multiplies them: reaxis has no product of its own.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "reaxis/plan.hpp"

namespace reaxis {

/// A row of matrices. Strides count elements, and are as BLAS takes them: one of the last two is 1,
/// and the other at least as long as a row or a column. The first may be 0.
struct Matrices {
  enum class Memory : std::uint8_t { a, b, result, scratch };

  void* data;
  Index matrix_stride;
  Index row_stride;
  Index column_stride;
  /// Where `data` points into.
  Memory memory;

  /// For a row-major BLAS.
  [[nodiscard]] bool is_transposed() const { return column_stride != 1; }
  [[nodiscard]] Index leading_dimension() const {
    return is_transposed() ? column_stride : row_stride;
  }
};

/// `c[i] = a[i] b[i]`, for each `i < count`. `c` is never transposed.
struct Product {
  Index count;
  Index rows;
  Index columns;
  Index depth;
  Matrices a;
  Matrices b;
  Matrices c;
  /// Whether it is best done on the calling thread alone: it is small, or others run beside it.
  bool is_serial;
};

/// The caller's matrix product, and what a planner must know of it.
struct Multiplier {
  std::function<void(const Product&)> multiply;
  /// If not 0, reaxis' threads may each call it at once, for matrices of about this many
  /// multiplications at most: as many as the BLAS does without starting threads of its own.
  Index concurrent_terms = 0;
  /// What a call costs before any arithmetic, and then each of its matrices.
  double nanoseconds_per_call = 30;
  double nanoseconds_per_matrix = 80;
  /// Gives memory beside the operands that lasts for the contraction. If empty, reaxis' is used.
  std::function<void*(Index bytes)> allocate{};
  /// Smaller products than this are not run at once, for a BLAS that takes a lock for each.
  Index least_concurrent_terms = 0;
};

/// A label for each axis of both operands and of the result. Those not in the result are summed.
struct Subscripts {
  Dims a;
  Dims b;
  Dims result;
  /// Whether an extent of 1 stands for any.
  bool broadcasts = true;

  /// As for `numpy.einsum`: "ijab,kbcj->ikac", with or without "..." and the result.
  [[nodiscard]] REAXIS_API static Subscripts einsum(std::string_view formula, int a_rank,
                                                    int b_rank);
  /// As for `numpy.tensordot`.
  [[nodiscard]] REAXIS_API static Subscripts tensordot(const Dims& a_axes, const Dims& b_axes,
                                                       int a_rank, int b_rank);

  /// Throws unless the shapes agree.
  [[nodiscard]] REAXIS_API Dims result_shape(const Dims& a_shape, const Dims& b_shape) const;
  /// For operands that agree: whether matrix products are a good way. They are not for a sum over
  /// one operand alone, for no sum, or for a great many tiny ones. `contract` takes those too.
  [[nodiscard]] REAXIS_API bool is_product(const TensorDesc& a_tensor,
                                           const TensorDesc& b_tensor) const;
};

/// The labels of any number of operands in a formula, and last those of the result.
[[nodiscard]] REAXIS_API std::vector<Dims> einsum_labels(std::string_view formula,
                                                         std::span<const int> ranks);

/// All three have one type and device, and any strides. On the CPU `result` may overlap an operand.
/// `options.arithmetic` must be the identity.
REAXIS_API void contract(const Subscripts& subscripts, const ConstView& a, const ConstView& b,
                         const View& result, const Multiplier& multiplier,
                         const Options& options = {});

inline void einsum(std::string_view formula, const ConstView& a, const ConstView& b,
                   const View& result, const Multiplier& multiplier, const Options& options = {}) {
  contract(Subscripts::einsum(formula, a.rank(), b.rank()), a, b, result, multiplier, options);
}

inline void tensordot(const ConstView& a, const ConstView& b, const View& result,
                      const Dims& a_axes, const Dims& b_axes, const Multiplier& multiplier,
                      const Options& options = {}) {
  contract(Subscripts::tensordot(a_axes, b_axes, a.rank(), b.rank()), a, b, result, multiplier,
           options);
}

}  // namespace reaxis
