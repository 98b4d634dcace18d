// Transposes a sheet whose output rows compete for a few cache sets. A line of many source rows is
// set aside, so that only one block's output rows are open at a time, and each is written at
// length.
#include "cpu/kernels/block.hpp"
#include "cpu/kernels/lines.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {

template <int Width>
void transpose_aliased(const Sheet& sheet, Batch batch, const std::byte* src_base,
                       std::byte* out_base, Pump* pump) {
  using B = Block<Width, Vector>;
  constexpr Index kColumns = kLineBytes / Width;
  // 16 KiB at most, which leaves half of a first-level cache.
  constexpr Index kRows = Width == 1 ? 256 : 512 / Width;
  const auto [src_rows, out_rows, rows, columns] = sheet;
  alignas(kLineBytes) std::byte aside[kRows][kLineBytes];
  Pacer pacer(pump);

  for (Index item = 0; item < batch.count; ++item) {
    const std::byte* const src = src_base + batch.offsets[item].src;
    std::byte* const out = out_base + batch.offsets[item].out;
    for (Index next_top = 0; next_top < rows; next_top += kRows) {
      // A ragged edge is covered by moving back.
      const Index top = lesser(next_top, rows - B::kRows);
      const Index count = lesser(kRows, rows - top);
      for (Index next_left = 0; next_left < columns; next_left += kColumns) {
        const Index left = lesser(next_left, columns - kColumns);
        for (Index row = 0; row < count; ++row) {
          store_line(aside[row], load_line(src + src_rows[top + row] + left * Width));
        }
        for (Index column = (next_left - left) / B::kSide * B::kSide; column < kColumns;
             column += B::kSide) {
#pragma GCC unroll 1
          for (Index next = 0; next < count; next += B::kRows) {
            const Index row = lesser(next, count - B::kRows);
            const std::byte* const from = aside[row] + column * Width;
            B::template transpose<true>([from](int i)
                                            REAXIS_INLINED { return from + i * kLineBytes; },
                                        RowFinder<false>(out_rows, columns),
                                        out + (top + row) * Width, out_rows + left + column);
          }
          pacer.add(count * kLaneBytes);
        }
      }
    }
  }
}

}  // namespace

Kernel<Sheet> aliased_transpose_kernel(Index width, Index rows, Index columns) {
  if (rows * width < kLineBytes || columns * width < kLineBytes) return nullptr;
  Kernel<Sheet> kernel = nullptr;
  unroll<4>([&](auto power) {
    if (width == 1 << power) kernel = transpose_aliased<1 << power>;
  });
  return kernel;
}

}  // namespace reaxis::cpu::REAXIS_ISA
