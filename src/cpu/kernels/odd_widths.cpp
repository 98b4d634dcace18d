// Transposes elements of a size that no shuffle suits. Each goes in one move of the next power of
// two, which reads on into the next column and writes over the next row's place.
#include "cpu/kernels/per_isa.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {

template <int Width>
void transpose_singly(const Sheet& sheet, Batch batch, const std::byte* src_base,
                      std::byte* out_base, Pump* pump) {
  constexpr int kMove = Width <= 4 ? 4 : Width <= 8 ? 8 : 16;
  // Their lines stay in the first-level cache from one column to the next.
  constexpr Index kRowsAtOnce = 64;
  const auto [src_rows, out_rows, rows, columns] = sheet;
  Pacer pacer(pump);
  for (Index item = 0; item < batch.count; ++item) {
    for (Index top = 0; top < rows; top += kRowsAtOnce) {
      const Index bottom = lesser(top + kRowsAtOnce, rows);
      for (Index column = 0; column < columns; ++column) {
        const std::byte* const src = src_base + batch.offsets[item].src + column * Width;
        std::byte* const out = out_base + batch.offsets[item].out + out_rows[column];
        const Index roomy = column + 1 < columns ? lesser(bottom, rows - 1) : top;
        Index row = top;
#pragma GCC unroll 4
        for (; row < roomy; ++row) std::memcpy(out + row * Width, src + src_rows[row], kMove);
#pragma GCC unroll 1
        for (; row < bottom; ++row) std::memcpy(out + row * Width, src + src_rows[row], Width);
        pacer.add((bottom - top) * Width);
      }
    }
  }
}

}  // namespace

Kernel<Sheet> odd_width_kernel(Index width) {
  return [&]<int... Widths>(std::integer_sequence<int, Widths...>) {
    Kernel<Sheet> kernel = nullptr;
    ((kernel = width == Widths ? transpose_singly<Widths> : kernel), ...);
    return kernel;
  }
  (std::integer_sequence<int, 3, 5, 6, 7, 9, 10, 11, 13, 14, 15>{});
}

}  // namespace reaxis::cpu::REAXIS_ISA
