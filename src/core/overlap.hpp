// The memory that moves touch, and whether any of it is touched twice.
#pragma once

#include <cstdint>
#include <span>

#include "reaxis/move.hpp"

namespace reaxis {

/// The least range that holds all that the moves read, or write; `width` is `DType::width()`.
[[nodiscard]] Range source_range(std::span<const Move> moves, Index width);
[[nodiscard]] Range destination_range(std::span<const Move> moves, Index width);
[[nodiscard]] inline Range source_range(const Move& move, Index width) {
  return source_range({&move, 1}, width);
}
[[nodiscard]] inline Range destination_range(const Move& move, Index width) {
  return destination_range({&move, 1}, width);
}

enum class Overlap { none, found, undecided };

/// Whether two destination elements of `width` units share one. Exact, except that strides which
/// interleave too intricately for a bounded search are `undecided`. No extent may be 0.
Overlap destination_overlap(const Axes& axes, Index width);

/// Whether the byte ranges, counted from their pointers, have a byte in common.
inline bool ranges_overlap(const void* a, Range in_a, const void* b, Range in_b) {
  const auto distance =
      static_cast<Index>(reinterpret_cast<std::uintptr_t>(b) - reinterpret_cast<std::uintptr_t>(a));
  return !in_a.empty() && !in_b.empty() && distance < in_a.end - in_b.begin &&
         distance > in_a.begin - in_b.end;
}

}  // namespace reaxis
