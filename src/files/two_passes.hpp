#pragma once

#include "core/through_buffer.hpp"

namespace reaxis::files {

/// Cuts a simplified problem in two at a temporary file, so that both halves have long runs with
/// buffers of `capacity` bytes. Moves that fit a buffer do not need the file, and stay whole.
struct TwoPasses {
  BufferedProblem through_file;
  Problem direct;
};

[[nodiscard]] TwoPasses two_passes(const Problem& problem, Index capacity);

}  // namespace reaxis::files
