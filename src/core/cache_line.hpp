#pragma once

#include <cstdint>

namespace reaxis {

// As in reaxis/dims.hpp, whose inline functions the kernels of one instruction set must not see.
using Index = std::int64_t;

inline constexpr Index kLineBytes = 64;

}  // namespace reaxis
