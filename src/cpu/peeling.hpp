// malloc and NumPy put large buffers 16 bytes past a cache line, where every tile would share lines
// with its neighbours. Cutting a thin strip off each side's fastest axis aligns all the rest.
#pragma once

#include <optional>

#include "reaxis/move.hpp"

namespace reaxis::cpu {

inline constexpr Index kMallocOffset = 16;

/// The same job, as moves of which the largest is aligned if both pointers lie `kMallocOffset` past
/// a line. Nothing if that would not pay.
std::optional<Problem> peel_for_malloc(const Problem& problem);

}  // namespace reaxis::cpu
