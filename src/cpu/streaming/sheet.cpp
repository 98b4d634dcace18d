#include "cpu/fill/row_tables.hpp"
#include "cpu/streaming/output_rows.hpp"
#include "cpu/streaming/streamer.hpp"

namespace reaxis::cpu {
namespace {

struct SheetTables {
  std::vector<Index> src_rows;
  std::vector<Index> out_rows;
  std::vector<std::uint16_t> carry_slots;
};

class SheetStreamer final : public Streamer {
 public:
  SheetStreamer(Traits traits, std::vector<Offsets> batch, SheetTables tables, Index width,
                StreamingKernel<StreamedSheet> kernel)
      : Streamer(traits, std::move(batch)),
        tables_(std::move(tables)),
        rows_(std::ssize(tables_.src_rows)),
        width_(width),
        kernel_(kernel) {
    for (Index row = 0; row < kLineBytes / width; ++row) {
      tables_.src_rows.push_back(tables_.src_rows[row]);
    }
  }

  void run(const std::byte* src, std::byte* dst, Streams& streams) const override {
    const auto& [src_rows, out_rows, carry_slots] = tables_;
    const Sheet sheet{src_rows.data(), out_rows.data(), rows_, std::ssize(out_rows)};
    kernel_({sheet, carry_slots.data()}, batch(), src, dst, streams);
  }

  [[nodiscard]] std::string describe() const override {
    return describe_sheet(rows_, std::ssize(tables_.out_rows), width_);
  }

 private:
  SheetTables tables_;
  Index rows_;
  Index width_;
  StreamingKernel<StreamedSheet> kernel_;
};

}  // namespace

std::unique_ptr<Streamer> make_sheet_streamer(const FillBox& box, Index step_bits,
                                              const StreamingKernels& kernels) {
  AxisSet taken = 0;
  Chain rows{&Axis::dst_stride};
  Chain columns{&Axis::src_stride};
  if (!rows.extend(box, taken) || !columns.extend(box, taken)) return nullptr;
  while (columns.length * box.width < kLineBytes && rows.length > columns.length &&
         columns.extend(box, taken)) {
  }
  rows.extend_fully(box, taken);
  columns.extend_fully(box, taken);

  const Index row_bytes = rows.length * box.width;
  Index line_bits = row_bytes;
  for (const int axis : columns.axes) line_bits |= box.move.axes[axis].dst_stride;
  if (line_bits % kLineBytes != 0) return nullptr;

  SheetTables tables{rows.opposite_offsets(box), columns.opposite_offsets(box), {}};
  // Single lines of aliased output rows all queue for the same part of memory. The prompt kernel
  // writes nothing else, and neither does a seam.
  const bool rows_collide = rows_alias(tables.out_rows, kRowsAtOnce);
  StreamingKernel<StreamedSheet> kernel = kernels.lagging(
      box.width, columns.length, rows_alias(tables.src_rows, 2 * min_sheet_side(box.width)));
  if (kernel == nullptr && !rows_collide && !rows_alias(tables.src_rows, kRowsAtOnce)) {
    kernel = kernels.prompt(box.width, columns.length);
  }
  if (kernel == nullptr || !in_quads(tables.src_rows)) return nullptr;
  std::optional<OutputRows> output = order_output_rows(box, taken, tables.out_rows, row_bytes);
  if (!output || (step_bits | output->item_bits) % kLaneBytes != 0) return nullptr;
  tables.carry_slots = std::move(output->carry_slots);
  const bool packs = rows.axes.size() + columns.axes.size() > 2;
  const Streamer::Traits traits{.strategy = packs ? Strategy::packed : Strategy::tiles,
                                .carries = output->carries,
                                .alignment = rows_collide ? kLineBytes : kLaneBytes};
  return std::make_unique<SheetStreamer>(traits, std::move(output->batch), std::move(tables),
                                         box.width, kernel);
}

}  // namespace reaxis::cpu
