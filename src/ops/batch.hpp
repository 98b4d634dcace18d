// One job on many separate arrays: a list that is stacked, or the parts that are joined or split.
#pragma once

#include "ops/kind.hpp"

namespace reaxis::ops {

/// Runs the parts that `lower` adds. If a source overlaps a result, it is as if all had been copied
/// first. `lower` must not throw once it has added a part.
void run_batch(FunctionRef<void(AddPart)> lower, std::span<const ConstView> sources,
               std::span<const View> results, const Options& options);

}  // namespace reaxis::ops
