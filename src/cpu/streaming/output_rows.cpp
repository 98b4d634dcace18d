#include "cpu/streaming/output_rows.hpp"

#include <unordered_map>

namespace reaxis::cpu {
namespace {

Index destination_runs(const FillBox& box) {
  AxisSet taken = 0;
  Chain run{&Axis::dst_stride};
  run.extend_fully(box, taken);
  return box.move.element_count() / run.length;
}

}  // namespace

std::optional<OutputRows> order_output_rows(const FillBox& box, AxisSet taken,
                                            const std::vector<Index>& rows, Index row_bytes) {
  Axes others;
  for (int i = 0; i < box.move.axes.size(); ++i) {
    if ((taken & axis_bit(i)) == 0) others.push_back(box.move.axes[i]);
  }
  OutputRows output{offsets_of(others, {box.move.src_offset, box.move.dst_offset}), {}};
  // A row takes over the carry of the one that it continues.
  std::unordered_map<Index, std::uint16_t> slot_ending_at;
  for (const Offsets& item : output.batch) {
    output.item_bits |= item.out;
    for (const Index row : rows) {
      const auto before = slot_ending_at.find(item.out + row);
      const std::uint16_t slot = before != slot_ending_at.end() ? before->second : output.carries++;
      slot_ending_at[item.out + row + row_bytes] = slot;
      output.carry_slots.push_back(slot);
    }
  }
  const Index breaks = output.carries - destination_runs(box);
  if (breaks * kMinBytesPerBreak > box.bytes()) return std::nullopt;
  return output;
}

}  // namespace reaxis::cpu
