// The tiles and packed strategies: register transposes of a sheet whose sides are one axis each, or
// chains of short axes.
#include <algorithm>

#include "core/fail.hpp"
#include "cpu/fill/fill.hpp"
#include "cpu/fill/row_tables.hpp"

namespace reaxis::cpu {
namespace {

// A side that fills whole squares gains nothing from further axes but longer tables.
constexpr Index kLongSideBytes = 256;

class SheetFill final : public Fill {
 public:
  SheetFill(const FillBox& box, AxisSet taken, const Chain& rows, const Chain& columns,
            const Kernels& kernels)
      : Fill(rows.axes.size() + columns.axes.size() > 2 ? Strategy::packed : Strategy::tiles,
             box.bytes(), batch_of(box.move, taken)),
        src_rows_(rows.opposite_offsets(box)),
        out_rows_(columns.opposite_offsets(box)),
        width_(box.width),
        kernel_(choose_kernel(kernels)) {}

  void run(const std::byte* src, std::byte* out, Pump* pump) const override {
    kernel_({src_rows_.data(), out_rows_.data(), std::ssize(src_rows_), std::ssize(out_rows_)},
            batch(), src, out, pump);
  }

  [[nodiscard]] std::string describe() const override {
    return describe_sheet(std::ssize(src_rows_), std::ssize(out_rows_), width_);
  }

 private:
  [[nodiscard]] Kernel<Sheet> choose_kernel(const Kernels& kernels) const {
    const Index rows = std::ssize(src_rows_);
    const Index columns = std::ssize(out_rows_);
    if (rows_alias(out_rows_, std::max(kLineBytes / width_, kRowsAtOnce))) {
      if (const auto kernel = kernels.transpose_aliased(width_, rows, columns)) return kernel;
    }
    return kernels.transpose(width_, rows, columns,
                             {.aliased = rows_alias(src_rows_, 2 * min_sheet_side(width_)),
                              .quads = in_quads(src_rows_) && in_quads(out_rows_)});
  }

  std::vector<Index> src_rows_;
  std::vector<Index> out_rows_;
  Index width_;
  Kernel<Sheet> kernel_;
};

}  // namespace

std::string describe_sheet(Index rows, Index columns, Index width) {
  return concat("register transposes of ", rows, " x ", columns, " ", width, "-byte elements");
}

std::unique_ptr<Fill> make_sheet_fill(const FillBox& box, const Kernels& kernels, bool may_pack,
                                      Index min_bytes) {
  AxisSet taken = 0;
  Chain rows{&Axis::dst_stride};
  Chain columns{&Axis::src_stride};
  if (!rows.extend(box, taken) || !columns.extend(box, taken)) return nullptr;

  // An axis that would continue both chains goes to the shorter one.
  const auto extend = [&](Chain& side) {
    const Index bytes = side.length * box.width;
    return (bytes < kLongSideBytes || bytes % kLineBytes != 0) && side.extend(box, taken);
  };
  while (may_pack && (rows.length <= columns.length ? extend(rows) || extend(columns)
                                                    : extend(columns) || extend(rows))) {
  }
  if (rows.length * columns.length * box.width < std::min(min_bytes, box.bytes()) ||
      kernels.transpose(box.width, rows.length, columns.length, {}) == nullptr) {
    return nullptr;
  }
  return std::make_unique<SheetFill>(box, taken, rows, columns, kernels);
}

}  // namespace reaxis::cpu
