// The filter layouts that no tag describes. Each folds the filter into another tensor, and has that
// stored by a tag.
#pragma once

#include <vector>

#include "layout/axis_maps.hpp"
#include "reaxis/layout.hpp"

namespace reaxis::layout {

/// The shape of the tensor that holds a filter of the `logical` shape. Throws if none can.
Dims folded_shape(const Layout& layout, const Dims& logical, Index c0);

/// The maps of a filter that is not empty, from those of the tensor that holds it.
std::vector<AxisMap> filter_maps(const Layout& layout, const Dims& logical, Index c0,
                                 std::vector<AxisMap> held);

}  // namespace reaxis::layout
