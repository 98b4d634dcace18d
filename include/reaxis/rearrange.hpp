// Patterns in einops' grammar, such as "b s (n d) -> b n s d". See docs/patterns.md.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "reaxis/plan.hpp"
#include "reaxis/view.hpp"

namespace reaxis {

/// The extent of an axis that a pattern names.
struct AxisSize {
  std::string name;
  Index extent;
};
using AxisSizes = std::vector<AxisSize>;

/// A pattern applied to a shape: split the source's axes into factors, reorder these, and join them
/// into the result's axes.
class REAXIS_API Rearrangement {
 public:
  /// Each thread remembers the patterns that it has parsed.
  Rearrangement(const Dims& shape, std::string_view pattern, const AxisSizes& sizes = {});

  [[nodiscard]] const Dims& source_shape() const { return source_shape_; }
  [[nodiscard]] const Dims& result_shape() const { return result_shape_; }
  /// The extents of the factors in the source's order, without those of 1; none for an empty
  /// tensor.
  [[nodiscard]] const Dims& factors() const { return factors_; }
  /// The permutation of the factors.
  [[nodiscard]] const Dims& axes() const { return axes_; }

  /// What takes the result back to the source.
  [[nodiscard]] Rearrangement inverse() const;

 private:
  Dims source_shape_;
  Dims result_shape_;
  Dims factors_;
  Dims axes_;
};

/// Whether the left side of a pattern has room for exactly `rank` axes. Throws if it is malformed.
[[nodiscard]] REAXIS_API bool pattern_takes_rank(std::string_view pattern, int rank);

[[nodiscard]] REAXIS_API Dims rearranged_shape(const Dims& shape, std::string_view pattern,
                                               const AxisSizes& sizes = {});

/// Checks a rearrangement and describes it as one move, whatever the strides on either side.
[[nodiscard]] REAXIS_API Problem lower_rearrange(const TensorDesc& src, const TensorDesc& dst,
                                                 const Rearrangement& rearrangement);
[[nodiscard]] REAXIS_API Problem lower_rearrange(const TensorDesc& src, const TensorDesc& dst,
                                                 std::string_view pattern,
                                                 const AxisSizes& sizes = {});

/// If the views overlap, the result is as if `src` had been copied first.
REAXIS_API void rearrange(const ConstView& src, const View& dst, const Rearrangement& rearrangement,
                          const Options& options = {});

/// `rearrange(x, y, "b s (n d) -> b n s d", {{"n", 12}})`
REAXIS_API void rearrange(const ConstView& src, const View& dst, std::string_view pattern,
                          const AxisSizes& sizes = {}, const Options& options = {});

}  // namespace reaxis
