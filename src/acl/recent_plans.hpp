#pragma once

#include "reaxis/plan.hpp"

namespace reaxis::acl {

/// A plan for the problem, made only if it is not among the last few. CANN programs go through the
/// first phase at every call, and planning costs a tenth as much as moving 4 MiB.
Plan recall_or_plan(const Problem& problem);

}  // namespace reaxis::acl
