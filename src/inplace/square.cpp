// Squares exchange each tile with its mirror image: one pass, and a tile of scratch per thread.
#include <algorithm>
#include <bit>
#include <cmath>

#include "core/host_buffer.hpp"
#include "core/integer.hpp"
#include "cpu/threads.hpp"
#include "inplace/steps.hpp"

namespace reaxis::inplace {
namespace {

// Two tiles and the buffer stay in L2.
constexpr Index kMaxTileBytes = Index{128} << 10;

// A tile of `rows` by `columns` above the diagonal, and its mirror image below.
class TilePair {
 public:
  TilePair(Index rows, Index columns, Index pitch, Index width)
      : buffer_bytes_(round_up(rows * columns * width, kCacheLine)),
        save_({{rows, pitch, width}, {columns, width, rows * width}}, width, 1),
        mirror_({{rows, width, pitch}, {columns, pitch, width}}, width, 1),
        restore_({{columns, rows * width, pitch}, {rows, width, width}}, width, 1) {}

  [[nodiscard]] Index scratch_bytes() const {
    return buffer_bytes_ + std::max({save_.workspace_bytes(), mirror_.workspace_bytes(),
                                     restore_.workspace_bytes()});
  }

  // Tiles off the diagonal share no row, so their plan sees no overlap.
  void exchange(std::byte* above, std::byte* below, std::byte* scratch) const {
    std::byte* workspace = scratch + buffer_bytes_;
    save_.run(above, scratch, workspace);
    if (above != below) mirror_.run(below, above, workspace);
    restore_.run(scratch, below, workspace);
  }

 private:
  Index buffer_bytes_;
  Mover save_;
  Mover mirror_;
  Mover restore_;
};

// The data is [batch, side, between, side]: `between` squares are interleaved row by row.
class SquareStep final : public Step {
 public:
  SquareStep(const Permutation& square, int workers)
      : batch_(square.batch),
        side_(square.axes[0].extent),
        width_(square.width),
        pitch_(square.axes[0].dst_stride),
        between_(pitch_ / (side_ * width_)),
        tile_(std::min<Index>(
            side_, std::bit_floor(static_cast<unsigned>(std::sqrt(kMaxTileBytes / width_))))),
        tiles_(ceil_div(side_, tile_)),
        workers_(workers),
        inner_(tile_, tile_, pitch_, width_),
        edge_(tile_, last_tile(), pitch_, width_),
        corner_(last_tile(), last_tile(), pitch_, width_),
        worker_bytes_(
            std::max({inner_.scratch_bytes(), edge_.scratch_bytes(), corner_.scratch_bytes()})) {}

  [[nodiscard]] Index scratch_bytes() const override { return workers_ * worker_bytes_; }

  void run(std::byte* data, std::byte* scratch) const override {
    const Index pairs = tiles_ * (tiles_ + 1) / 2;
    cpu::parallel_for(batch_ * between_ * pairs, workers_, 1, [&](Range items, int worker) {
      for (Index item = items.begin; item < items.end; ++item) {
        const Index square = item / pairs;
        exchange(data + (square / between_ * pitch_ + square % between_ * width_) * side_,
                 item % pairs, scratch + worker * worker_bytes_);
      }
    });
  }

 private:
  [[nodiscard]] Index last_tile() const { return side_ - (tiles_ - 1) * tile_; }

  // The triangle of pairs is numbered as a rectangle: its rows r and tiles - 1 - r make one line.
  void exchange(std::byte* square, Index pair, std::byte* scratch) const {
    Index row = pair / (tiles_ + 1);
    Index column = row + pair % (tiles_ + 1);
    if (column >= tiles_) {
      row = tiles_ - 1 - row;
      column += row - tiles_;
    }
    const TilePair& tiles = column + 1 < tiles_ ? inner_ : row < column ? edge_ : corner_;
    tiles.exchange(square + (row * pitch_ + column * width_) * tile_,
                   square + (column * pitch_ + row * width_) * tile_, scratch);
  }

  Index batch_;
  Index side_;
  Index width_;
  Index pitch_;
  Index between_;
  Index tile_;
  Index tiles_;
  int workers_;
  TilePair inner_;
  TilePair edge_;
  TilePair corner_;
  Index worker_bytes_;
};

}  // namespace

bool is_square(const Permutation& permutation) {
  const Axes& axes = permutation.axes;
  return axes.size() <= 3 && axes[0].extent == axes.back().extent &&
         axes[0].src_stride == permutation.width && axes.back().src_stride == axes[0].dst_stride;
}

std::unique_ptr<Step> mirror_tiles(const Permutation& square, Budget budget) {
  return std::make_unique<SquareStep>(square, budget.workers);
}

}  // namespace reaxis::inplace
