// Lowers the logical axes of a conversion, where an axis' place may depend on the axis before it.
#pragma once

#include <optional>
#include <vector>

#include "layout/boxes.hpp"

namespace reaxis::layout {

/// Call an axis' positions rows, and those of the next axis columns. Each band of rows begins its
/// columns where the band before it ended, until after a period all starts again, a stride further:
///
///     groups of a filter      xx......      pixels      xxx.....   (all rows are one)
///                             ..xx....                  ...xxx..
///                             ....xx..
struct Skew {
  Index rows_per_band;
  Index bands_per_period;
  Index period_stride;
  /// Whether a band has the whole width to itself, and so zeros on both sides of its columns.
  bool owns_width;
};

/// Where the positions of one logical axis lie in an array.
struct AxisMap {
  Addressing levels;
  /// With the padding; for skewed rows, in one period.
  Index padded_extent = 0;
  std::optional<Skew> skew{};
};

/// The moves that take a tensor of the `logical` shape from `src` to `dst`, and fill its padding.
std::vector<Move> lower_maps(const std::vector<AxisMap>& src, const std::vector<AxisMap>& dst,
                             const Dims& logical);

}  // namespace reaxis::layout
