#pragma once

#include <cstddef>

#include "cpu/isa.hpp"
#include "reaxis/arithmetic.hpp"

namespace reaxis::cpu {

/// Runs go through several steps in pieces of about this many real numbers, or half as many complex
/// ones. Up to four pieces lie on the stack, which may be as small as 64 KiB.
inline constexpr Index kPieceNumbers = 256;
inline constexpr Index kMaxPieceBytes = (kPieceNumbers + 2 * kMinKernelNumbers) * sizeof(double);

/// Calls `use(first, length)` for each piece. None is too short for a kernel, unless the run is.
template <class Use>
void for_each_piece(const Formula& formula, Index count, Use use) {
  const Index piece = kPieceNumbers / (formula.src.is_complex || formula.dst.is_complex ? 2 : 1);
  for (Index first = 0; first < count;) {
    const Index left = count - first;
    const Index length = left < piece + kMinKernelNumbers ? left : piece;
    use(first, length);
    first += length;
  }
}

/// The kernel of a pair that `is_common_pair` accepts.
EpilogueKernel common_kernel(const Isa& isa, DType src, DType dst);

/// A cast between any two numeric types, as a short chain of kernels: `>i8` to float16 swaps bytes,
/// goes to float64 and rounds. The count of kernels thus grows with the types, not with the pairs.
class Cast {
 public:
  Cast(DType src, DType dst, CastRule rule, const Isa& isa);

  [[nodiscard]] bool changes_nothing() const { return size_ == 0; }

  /// For one piece. The result is at `to`, or at `from` if the types are the same.
  const std::byte* run(const std::byte* from, Index count, std::byte* to) const;

 private:
  // One of `step` and `kernel` is set.
  struct Link {
    CastStep step;
    StepTerms terms;
    EpilogueKernel kernel;
    /// 2 where the parts of complex numbers are taken one by one.
    Index numbers_per_element;
  };
  // A complex number in the other byte order takes this many to become an integer in it.
  static constexpr int kMaxLinks = 6;

  void add(CastStep step, StepTerms terms = {}, Index numbers_per_element = 1);
  void add_swap(DType dtype);
  void add_cast(DType from, DType to);
  void add_complex(DType from, DType to);
  void add_integers(DType from, DType to);
  void add_rounding(DType from, DType to);
  void add_float(DType from, DType to);

  const Isa& isa_;
  const CastSteps& steps_;
  CastRule rule_;
  int size_ = 0;
  Link links_[kMaxLinks];
};

}  // namespace reaxis::cpu
