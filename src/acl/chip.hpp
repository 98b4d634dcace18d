// With REAXIS_ACL_CHIP, aclnnPermute does what it would on that chip.
#pragma once

#include <optional>

#include "acl/acl_base.h"
#include "reaxis/ascend/tiling.hpp"

namespace reaxis::acl {

/// The tiling of the operator that would be launched. None if no chip is named, or that operator
/// is not modelled for this tensor, which is not empty.
[[nodiscard]] std::optional<ascend::Tiling> tiling_on_chip(const Dims& shape, const Dims& order,
                                                           aclDataType type);

}  // namespace reaxis::acl
