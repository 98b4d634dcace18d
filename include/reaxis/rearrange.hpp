// Patterns in einops' grammar, such as "b s (n d) -> b n s d". See docs/patterns.md.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "reaxis/plan.hpp"
#include "reaxis/view.hpp"

namespace reaxis {

namespace ops {
struct ParsedPattern;
}

/// The extent of an axis that a pattern names.
struct AxisSize {
  std::string name;
  Index extent;
};
using AxisSizes = std::vector<AxisSize>;

struct PatternOptions {
  /// The right side may have axes of its own, named or as numbers, along which the source repeats.
  bool repeat = false;
  /// An axis of the source that its sizes do not divide gets zeros at its end.
  bool pad = false;
};

/// A pattern applied to a shape: split the source's axes into factors, reorder these, and join them
/// into the result's axes.
class REAXIS_API Rearrangement {
 public:
  /// Each thread remembers the patterns that it has parsed.
  Rearrangement(const Dims& shape, std::string_view pattern, const AxisSizes& sizes = {},
                PatternOptions options = {});
  /// For the library's own use.
  Rearrangement(const Dims& shape, const ops::ParsedPattern& pattern, const AxisSizes& sizes,
                bool pad);
  /// A permutation, which splits and joins nothing.
  [[nodiscard]] static Rearrangement of_axes(const Dims& shape, const Dims& axes);

  [[nodiscard]] const Dims& source_shape() const { return source_shape_; }
  /// The source's shape with its zeros.
  [[nodiscard]] const Dims& padded_shape() const { return padded_shape_; }
  [[nodiscard]] const Dims& result_shape() const { return result_shape_; }
  /// The extents of the factors in the source's order and then of the repeats, without those of 1;
  /// none for an empty result.
  [[nodiscard]] const Dims& factors() const { return factors_; }
  /// The permutation of the factors.
  [[nodiscard]] const Dims& axes() const { return axes_; }

  /// What takes the result back to the source. Throws if it was repeated or padded.
  [[nodiscard]] Rearrangement inverse() const;

 private:
  Rearrangement() = default;

  Dims source_shape_;
  Dims padded_shape_;
  Dims result_shape_;
  Dims factors_;
  Dims axes_;
};

/// For each axis on either side of a pattern, the names or numbers of its factors, slowest first.
/// A unit axis has none, and "..." counts as a name.
struct PatternSides {
  std::vector<std::vector<std::string>> left;
  std::vector<std::vector<std::string>> right;
};
[[nodiscard]] REAXIS_API PatternSides pattern_sides(std::string_view pattern, bool repeat = false);

/// Whether a pattern has an axis of this name.
[[nodiscard]] REAXIS_API bool pattern_names(std::string_view pattern, std::string_view name,
                                            bool repeat = false);

/// The pattern with its sides exchanged, which leads back where the sizes tell its factors apart.
[[nodiscard]] REAXIS_API std::string reversed_pattern(std::string_view pattern);

/// Whether the left side of a pattern has room for exactly `rank` axes. Throws if it is malformed.
[[nodiscard]] REAXIS_API bool pattern_takes_rank(std::string_view pattern, int rank);

[[nodiscard]] REAXIS_API Dims rearranged_shape(const Dims& shape, std::string_view pattern,
                                               const AxisSizes& sizes = {});

/// Checks a rearrangement and describes it as moves, whatever the strides on either side. Without
/// padding it is one.
[[nodiscard]] REAXIS_API Problem lower_rearrange(const TensorDesc& src, const TensorDesc& dst,
                                                 const Rearrangement& rearrangement);
[[nodiscard]] REAXIS_API Problem lower_rearrange(const TensorDesc& src, const TensorDesc& dst,
                                                 std::string_view pattern,
                                                 const AxisSizes& sizes = {});

[[nodiscard]] inline Plan plan_rearrange(const TensorDesc& src, const TensorDesc& dst,
                                         std::string_view pattern, const AxisSizes& sizes = {},
                                         const PlanOptions& options = {}) {
  return {lower_rearrange(src, dst, pattern, sizes), src, dst, options};
}

/// If the views overlap, the result is as if `src` had been copied first.
REAXIS_API void rearrange(const ConstView& src, const View& dst, const Rearrangement& rearrangement,
                          const Options& options = {});

/// `rearrange(x, y, "b s (n d) -> b n s d", {{"n", 12}})`
REAXIS_API void rearrange(const ConstView& src, const View& dst, std::string_view pattern,
                          const AxisSizes& sizes = {}, const Options& options = {});

/// `repeat(x, y, "b h s d -> b (h g) s d", {{"g", 4}})`
REAXIS_API void repeat(const ConstView& src, const View& dst, std::string_view pattern,
                       const AxisSizes& sizes = {}, const Options& options = {});

/// Rearranges the tensor whose first axis runs over `items`, without making it. They have one shape
/// and device, and any strides and types.
REAXIS_API void stack(std::span<const ConstView> items, const View& dst,
                      const Rearrangement& rearrangement, const Options& options = {});

}  // namespace reaxis
