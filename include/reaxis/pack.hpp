// Joins tensors along one axis and splits them again, as einops' pack and unpack do. In a pattern
// such as "b * d", the star stands for any axes of a part, which count as one in the whole.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "reaxis/plan.hpp"
#include "reaxis/view.hpp"

namespace reaxis {

/// How many axes a pattern names on either side of its star.
struct Packing {
  REAXIS_API explicit Packing(std::string_view pattern);

  int leading = 0;
  int trailing = 0;
};

/// The shape of the whole that parts of these shapes make.
[[nodiscard]] REAXIS_API Dims joined_shape(std::span<const Dims> parts, std::string_view pattern);

/// The shapes of the parts, given what the star stands for in each. One extent may be -1.
[[nodiscard]] REAXIS_API std::vector<Dims> split_shapes(const Dims& whole,
                                                        std::span<const Dims> stars,
                                                        std::string_view pattern);

/// The parts may have any strides and types, and lie on one device. If they overlap `dst`, the
/// result is as if they had been copied first.
REAXIS_API void pack(std::span<const ConstView> parts, const View& dst, std::string_view pattern,
                     const Options& options = {});

/// The reverse. The parts must not overlap each other, and there is no scale per channel.
REAXIS_API void unpack(const ConstView& src, std::span<const View> parts, std::string_view pattern,
                       const Options& options = {});

}  // namespace reaxis
