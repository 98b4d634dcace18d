// Transposes in place. A plan can only move one way, so exchanging two tiles takes three runs,
// during most of which the memory idles. This exchanges them in blocks of one cache line a side,
// and fetches all the while. Blocks are staged on the stack: rows a power of two apart would evict
// each other from L1.
#include "cpu/kernels/per_isa.hpp"
#include "cpu/kernels/square.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {

// Walks over a tile, a line at each step.
class Prefetcher {
 public:
  Prefetcher(const std::byte* tile, Index rows, Index row_bytes, Index pitch)
      : row_(tile), rows_(rows), row_bytes_(row_bytes), pitch_(pitch) {}

  REAXIS_INLINE void step() {
    if (rows_ == 0) return;
    prefetch(address_of(row_ + at_));
    at_ += kLineBytes;
    if (at_ < row_bytes_) return;
    prefetch(address_of(row_ + row_bytes_ - 1));
    at_ = 0;
    if (--rows_ > 0) row_ += pitch_;
  }

 private:
  const std::byte* row_;
  Index at_ = 0;
  Index rows_;
  Index row_bytes_;
  Index pitch_;
};

template <int Width>
struct LineSquare {
  static constexpr int kSide = kLineBytes / Width;

  alignas(kLineBytes) std::byte lines[kSide][kLineBytes];

  REAXIS_INLINE static void copy(const std::byte* from, std::byte* to, Index count) {
    count < kSide ? copy_short(to, from, count * Width) : copy_bytes<kLineBytes>(to, from);
  }

  // Takes one prefetching step for each line.
  [[gnu::noinline]] void transpose_into(LineSquare& result, Prefetcher& prefetcher) const {
    constexpr int kStep = kRegisterBytes / Width;
    for (int column = 0; column < kSide; column += kStep) {
      for (int row = 0; row < kSide; row += kStep) {
        transpose_square<Width, kStep, kStep>(
            [&](int i) REAXIS_INLINED { return &lines[row + i][column * Width]; },
            [&](int i) REAXIS_INLINED { return &result.lines[column + i][row * Width]; });
        for (int i = 0; i * kSide < kStep * kStep; ++i) prefetcher.step();
      }
    }
  }
};

template <int Width>
void mirror_as(const MirroredTiles& tiles, const MirroredTiles& next, Index pitch) {
  using Staged = LineSquare<Width>;
  constexpr Index kSide = Staged::kSide;
  Prefetcher next_above(next.above, next.rows, next.columns * Width, pitch);
  Prefetcher next_below(next.below, next.columns, next.rows * Width, pitch);
  const MirroredTiles pair = tiles;
  Staged upper{};
  Staged lower{};
  Staged turned;

  for (Index row = 0; row < pair.rows; row += kSide) {
    const Index rows = lesser(pair.rows - row, kSide);
    for (Index column = pair.above == pair.below ? row : 0; column < pair.columns;
         column += kSide) {
      const Index columns = lesser(pair.columns - column, kSide);
      std::byte* above = pair.above + row * pitch + column * Width;
      std::byte* below = pair.below + column * pitch + row * Width;
      for (Index i = 0; i < rows; ++i) Staged::copy(above + i * pitch, upper.lines[i], columns);
      upper.transpose_into(turned, next_above);
      for (Index i = 0; i < columns; ++i) {
        Staged::copy(below + i * pitch, lower.lines[i], rows);
        Staged::copy(turned.lines[i], below + i * pitch, rows);
      }
      lower.transpose_into(turned, next_below);
      for (Index i = 0; i < rows; ++i) Staged::copy(turned.lines[i], above + i * pitch, columns);
    }
  }
}

}  // namespace

void mirror(const MirroredTiles& tiles, const MirroredTiles& next, Index pitch, Index width) {
  REAXIS_REQUIRE(width <= kLaneBytes && __builtin_popcountll(width) == 1);
  unroll<5>([&](auto power) {
    if (width == 1 << power) mirror_as<1 << decltype(power)::value>(tiles, next, pitch);
  });
}

}  // namespace reaxis::cpu::REAXIS_ISA
