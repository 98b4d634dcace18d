#pragma once

#include "ascend/tiling/strategies.hpp"

namespace reaxis::ascend::planner {

/// Packs the tiling data, and launches the key's kernel on dense arrays that lie apart.
Profile launch_kernel(const TilingInfo& info, const Schedule& schedule, const void* src, void* dst,
                      std::span<std::byte> workspace, std::optional<SourceLine> dropped_wait = {});

}  // namespace reaxis::ascend::planner
