// The form that every front end lowers to, and every back end runs.
#pragma once

#include <vector>

#include "reaxis/view.hpp"

namespace reaxis {

/// One axis of a move. Strides count bytes, or nibbles when the elements have 4 bits.
struct Axis {
  Index extent;
  Index src_stride;
  Index dst_stride;
  /// How many of the last positions have no source, and are written as zeros.
  Index padding;

  Axis() = default;
  constexpr Axis(Index count, Index src_step, Index dst_step, Index padded = 0)
      : extent(count), src_stride(src_step), dst_stride(dst_step), padding(padded) {}

  [[nodiscard]] constexpr Index valid() const { return extent - padding; }

  friend constexpr bool operator==(const Axis&, const Axis&) = default;
};

/// Blocked layouts split axes, so a move may have a few more than a tensor.
inline constexpr int kMaxMoveRank = kMaxRank + 16;
using Axes = PerAxis<Axis, kMaxMoveRank>;

/// A box of elements. For every index `i` in it, the element at `src_offset + i . src_stride` goes
/// to `dst_offset + i . dst_stride`; zeros go there if `i` lies in the padding of any axis.
struct Move {
  Index src_offset = 0;
  Index dst_offset = 0;
  Axes axes;

  /// Elements written, padding included.
  [[nodiscard]] REAXIS_API Index element_count() const;
  [[nodiscard]] REAXIS_API bool has_padding() const;

  friend bool operator==(const Move&, const Move&) = default;
};

/// A whole job. No destination element may be written twice, within a move or between moves.
struct Problem {
  std::vector<Move> moves;
  DType src_dtype;
  DType dst_dtype;
  Device src_device{};
  Device dst_device{};

  friend bool operator==(const Problem&, const Problem&) = default;
};

/// The offsets `begin <= offset < end`.
struct Range {
  Index begin = 0;
  Index end = 0;

  [[nodiscard]] constexpr Index size() const { return end - begin; }
  [[nodiscard]] constexpr bool empty() const { return end <= begin; }

  friend constexpr bool operator==(Range, Range) = default;
};

/// The same move with as few axes as can be: none of extent 1, ordered by falling destination
/// stride, neighbours merged where both sides are contiguous. Destination strides become positive,
/// except on padded axes. An empty move comes back as one axis of extent 0.
[[nodiscard]] REAXIS_API Move simplify(const Move& move);

/// Every move simplified, and the empty ones dropped.
[[nodiscard]] REAXIS_API Problem simplify(const Problem& problem);

/// The part of a move whose index along `axis` lies in `positions`.
[[nodiscard]] REAXIS_API Move restrict_axis(const Move& move, int axis, Range positions);

/// The least range that holds all that the moves read, or write, in bytes whatever the dtype.
[[nodiscard]] REAXIS_API Range source_bytes(const Problem& problem);
[[nodiscard]] REAXIS_API Range destination_bytes(const Problem& problem);

/// "[8, 2048, 32] source strides [...] destination strides [...]"
[[nodiscard]] REAXIS_API std::string to_string(const Move& move);

}  // namespace reaxis
