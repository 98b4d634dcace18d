// The memory that moves touch, and whether any of it is touched twice.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "reaxis/move.hpp"

namespace reaxis {

/// The least ranges that hold all that some moves read and write, and how many elements they write.
struct Footprint {
  Range source;
  Range destination;
  Index elements = 0;
};

/// The widths are `DType::width()`. For moves that have not been checked the result means nothing,
/// but is defined. One pass, since for a tiny call each loop is a mispredicted branch.
[[nodiscard]] inline Footprint footprint(std::span<const Move> moves, Index src_width,
                                         Index dst_width) {
  using Wrapping = std::uint64_t;
  struct Reach {
    Wrapping below;
    Wrapping above;

    void add(Wrapping count, Index stride) {
      const auto span = static_cast<Index>((count - 1) * stride);
      below += std::min<Index>(span, 0);
      above += std::max<Index>(span, 0);
    }
    void widen(Range& all) const {
      const Range own{static_cast<Index>(below), static_cast<Index>(above)};
      all = all.empty() ? own : Range{std::min(all.begin, own.begin), std::max(all.end, own.end)};
    }
  };
  Footprint all;
  for (const Move& move : moves) {
    Reach source{Wrapping(move.src_offset), Wrapping(move.src_offset) + src_width};
    Reach destination{Wrapping(move.dst_offset), Wrapping(move.dst_offset) + dst_width};
    Wrapping read = 1;
    Wrapping written = 1;
    for (const Axis& axis : move.axes) {
      const Wrapping valid = Wrapping(axis.extent) - axis.padding;
      source.add(valid, axis.src_stride);
      destination.add(axis.extent, axis.dst_stride);
      read *= valid;
      written *= axis.extent;
    }
    if (read != 0 && src_width != 0) source.widen(all.source);
    if (written != 0 && dst_width != 0) destination.widen(all.destination);
    all.elements = static_cast<Index>(all.elements + written);
  }
  return all;
}

[[nodiscard]] inline Range source_range(const Move& move, Index width) {
  return footprint({&move, 1}, width, width).source;
}
[[nodiscard]] inline Range destination_range(const Move& move, Index width) {
  return footprint({&move, 1}, width, width).destination;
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
