// A plan can only move one way, so exchanging two tiles takes three runs, during most of which the
// memory idles. This exchanges them in blocks of one cache line a side, and fetches all the while.
// Blocks are staged on the stack: rows a power of two apart would evict each other from L1.
#include "inplace/kernels/mirror.hpp"

#include "cpu/kernels/simd.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {

using inplace::MirroredTiles;

// Walks over a tile, a line at each step.
class Prefetcher {
 public:
  Prefetcher(const std::byte* tile, Index rows, Index row_bytes, Index pitch)
      : row_(tile), rows_(rows), row_bytes_(row_bytes), pitch_(pitch) {}

  REAXIS_INLINE void step() {
    if (rows_ == 0) return;
    __builtin_prefetch(row_ + at_, 0, 2);
    at_ += kLineBytes;
    if (at_ < row_bytes_) return;
    __builtin_prefetch(row_ + row_bytes_ - 1, 0, 2);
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
struct Block {
  static constexpr int kSide = kLineBytes / Width;
  static constexpr int kPerLane = kLaneBytes / Width;

  alignas(kLineBytes) std::byte lines[kSide][kLineBytes];

  REAXIS_INLINE static void copy(const std::byte* from, std::byte* to, Index count) {
    if (count < kSide) {
      std::memcpy(to, from, count * Width);
      return;
    }
    unroll<kLineBytes / kVectorBytes>([&](auto i) REAXIS_INLINED {
      store(to + i * kVectorBytes, load(from + i * kVectorBytes));
    });
  }

  // Takes one prefetching step for each line of the block.
  REAXIS_INLINE void transpose_into(Block& result, Prefetcher& prefetcher) const {
    for (int column = 0; column < kSide; column += kPerLane) {
      for (int row = 0; row < kSide; row += kLanes * kPerLane) {
        Vector vectors[kPerLane];
        unroll<kPerLane>([&](auto i) REAXIS_INLINED {
          vectors[i] = load_lanes(&lines[row + i][column * Width],
                                  &lines[row + (kLanes - 1) * kPerLane + i][column * Width]);
        });
        transpose_lanes(vectors);
        unroll<kPerLane>([&](auto i) REAXIS_INLINED {
          store(&result.lines[column + i][row * Width], vectors[i]);
        });
      }
      for (int i = 0; i < kPerLane; ++i) prefetcher.step();
    }
  }

  REAXIS_INLINE static void transpose_lanes(Vector (&v)[kPerLane]) {
    if constexpr (kPerLane > 1) {
      unroll<__builtin_ctz(kPerLane)>([&](auto) REAXIS_INLINED {
        Vector zipped[kPerLane];
        unroll<kPerLane>([&](auto i) REAXIS_INLINED {
          zipped[i] = zip<Width, i % 2>(v[i / 2], v[i / 2 + kPerLane / 2]);
        });
        unroll<kPerLane>([&](auto i) REAXIS_INLINED { v[i] = zipped[i]; });
      });
    }
  }
};

template <int Width>
void mirror(const MirroredTiles& tiles, const MirroredTiles& next, Index pitch) {
  using Staged = Block<Width>;
  constexpr Index kSide = Staged::kSide;
  Prefetcher next_above(next.above, next.rows, next.columns * Width, pitch);
  Prefetcher next_below(next.below, next.columns, next.rows * Width, pitch);
  const MirroredTiles pair = tiles;
  Staged upper{};
  Staged lower{};
  Staged turned;

  for (Index row = 0; row < pair.rows; row += kSide) {
    const Index rows = pair.rows - row < kSide ? pair.rows - row : kSide;
    for (Index column = pair.above == pair.below ? row : 0; column < pair.columns;
         column += kSide) {
      const Index columns = pair.columns - column < kSide ? pair.columns - column : kSide;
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

inplace::MirrorKernel find_mirror_kernel(Index width) {
  inplace::MirrorKernel found = nullptr;
  unroll<5>([&](auto power) {
    if (width == 1 << power) found = mirror<1 << decltype(power)::value>;
  });
  return found;
}

}  // namespace reaxis::cpu::REAXIS_ISA
