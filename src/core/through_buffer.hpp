#pragma once

#include "reaxis/move.hpp"

namespace reaxis {

/// A problem cut in two at a dense buffer of `bytes` bytes, which holds source-typed elements.
struct BufferedProblem {
  Problem gather;   // source to buffer
  Problem scatter;  // buffer to destination, with the padding and the cast
  Index bytes = 0;
};

/// The buffer keeps the source's order of axes, and lives on the source's device.
[[nodiscard]] BufferedProblem through_buffer(const Problem& problem);

}  // namespace reaxis
