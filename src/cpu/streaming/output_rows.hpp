#pragma once

#include "cpu/fill/fill.hpp"

namespace reaxis::cpu {

/// A break in a run costs about as much as streaming a few lines, so it must not come more often.
inline constexpr Index kMinBytesPerBreak = 2048;

/// The order in which a kernel writes a tile's output rows, and the carry that each row uses.
struct OutputRows {
  std::vector<Offsets> batch;
  /// For each item of the batch, and each of its rows.
  std::vector<std::uint16_t> carry_slots;
  Index carries = 0;
  /// The items' places in the destination, or-ed together.
  Index item_bits = 0;
};

/// For a kernel that writes `row_bytes` at each of `rows`, and leaves the axes outside `taken` to
/// the batch. Nothing if rows would too often come before those that they continue.
std::optional<OutputRows> order_output_rows(const FillBox& box, AxisSet taken,
                                            const std::vector<Index>& rows, Index row_bytes);

}  // namespace reaxis::cpu
