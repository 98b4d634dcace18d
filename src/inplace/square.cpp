// Squares exchange each tile with its mirror image: one pass, and at most a tile of scratch per
// thread.
#include <algorithm>
#include <bit>
#include <cmath>

#include "core/host_buffer.hpp"
#include "core/integer.hpp"
#include "cpu/isa.hpp"
#include "inplace/phases.hpp"
#include "runtime/work_shares.hpp"

namespace reaxis::inplace {
namespace {

using cpu::MirroredTiles;

// Two pairs of tiles stay in L2. Half as much is slower for bytes, and twice as much for the rest.
constexpr Index kMaxTileBytes = Index{64} << 10;

// The pairs of tiles in data of shape [batch, side, between, side], where `between` squares are
// interleaved row by row.
class TilePairs {
 public:
  // The first row and column of tiles are `skew` elements short.
  TilePairs(const Permutation& square, Index skew)
      : skew_(skew),
        side_(square.axes[0].extent),
        width_(square.width),
        pitch_(square.axes[0].dst_stride),
        between_(pitch_ / (side_ * width_)),
        tile_(std::min<Index>(
            side_, std::bit_floor(static_cast<unsigned>(std::sqrt(kMaxTileBytes / width_))))),
        tiles_(ceil_div(side_ + skew, tile_)),
        per_square_(tiles_ * (tiles_ + 1) / 2),
        count_(square.batch * between_ * per_square_) {}

  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] Index pitch() const { return pitch_; }
  [[nodiscard]] Index tile() const { return tile_; }
  [[nodiscard]] Index last_tile() const { return side_ - start_of(tiles_ - 1); }

  // A square's triangle of pairs is numbered as a rectangle: rows r and tiles - 1 - r make a line.
  [[nodiscard]] MirroredTiles at(Index number, std::byte* data) const {
    if (number == count_) return {};
    const Index square = number / per_square_;
    Index row = number % per_square_ / (tiles_ + 1);
    Index column = row + number % per_square_ % (tiles_ + 1);
    if (column >= tiles_) {
      row = tiles_ - 1 - row;
      column += row - tiles_;
    }
    data += (square / between_ * pitch_ + square % between_ * width_) * side_;
    const Index top = start_of(row);
    const Index left = start_of(column);
    return {data + top * pitch_ + left * width_, data + left * pitch_ + top * width_,
            start_of(row + 1) - top, start_of(column + 1) - left};
  }

 private:
  [[nodiscard]] Index start_of(Index tile) const {
    return std::clamp(tile * tile_ - skew_, Index{0}, side_);
  }

  Index skew_;
  Index side_;
  Index width_;
  Index pitch_;
  Index between_;
  Index tile_;
  Index tiles_;
  Index per_square_;
  Index count_;
};

class KernelSquarePhase final : public Phase {
 public:
  KernelSquarePhase(const Permutation& square, int workers) : square_(square), workers_(workers) {}

  [[nodiscard]] Index scratch_bytes() const override { return 0; }

  void run(std::byte* data, std::byte* /*scratch*/) const override {
    // Where all rows start alike, the other tiles then start on a cache line.
    const auto past_line = static_cast<Index>(reinterpret_cast<std::uintptr_t>(data) % kLineBytes);
    const TilePairs pairs(square_, past_line / square_.width);
    parallel_for(pairs.count(), workers_, 1, [&](Range numbers, int /*worker*/) {
      for (Index i = numbers.begin; i < numbers.end; ++i) {
        kernels_->mirror(pairs.at(i, data), pairs.at(i + 1, data), pairs.pitch(), square_.width);
      }
    });
  }

 private:
  Permutation square_;
  const cpu::Kernels* kernels_ = cpu::active_isa().kernels;
  int workers_;
};

// Exchanges tiles of one shape through a buffer.
class Exchange {
 public:
  Exchange(Index rows, Index columns, Index pitch, Index width)
      : buffer_bytes_(round_up(rows * columns * width, kLineBytes)),
        save_({{rows, pitch, width}, {columns, width, rows * width}}, width, 1),
        mirror_({{rows, width, pitch}, {columns, pitch, width}}, width, 1),
        restore_({{columns, rows * width, pitch}, {rows, width, width}}, width, 1) {}

  [[nodiscard]] Index scratch_bytes() const {
    return buffer_bytes_ + std::max({save_.workspace_bytes(), mirror_.workspace_bytes(),
                                     restore_.workspace_bytes()});
  }

  // Tiles off the diagonal share no row, so their plan sees no overlap.
  void run(const MirroredTiles& tiles, std::byte* scratch) const {
    std::byte* workspace = scratch + buffer_bytes_;
    save_.run(tiles.above, scratch, workspace);
    if (tiles.above != tiles.below) mirror_.run(tiles.below, tiles.above, workspace);
    restore_.run(scratch, tiles.below, workspace);
  }

 private:
  Index buffer_bytes_;
  Mover save_;
  Mover mirror_;
  Mover restore_;
};

// For the widths that have no kernel.
class PlannedSquarePhase final : public Phase {
 public:
  PlannedSquarePhase(const Permutation& square, int workers)
      : pairs_(square, 0),
        workers_(workers),
        inner_(pairs_.tile(), pairs_.tile(), pairs_.pitch(), square.width),
        edge_(pairs_.tile(), pairs_.last_tile(), pairs_.pitch(), square.width),
        corner_(pairs_.last_tile(), pairs_.last_tile(), pairs_.pitch(), square.width),
        worker_bytes_(
            std::max({inner_.scratch_bytes(), edge_.scratch_bytes(), corner_.scratch_bytes()})) {}

  [[nodiscard]] Index scratch_bytes() const override { return workers_ * worker_bytes_; }

  void run(std::byte* data, std::byte* scratch) const override {
    parallel_for(pairs_.count(), workers_, 1, [&](Range numbers, int worker) {
      for (Index i = numbers.begin; i < numbers.end; ++i) {
        const MirroredTiles tiles = pairs_.at(i, data);
        const Exchange& ragged = tiles.rows == pairs_.tile() ? edge_ : corner_;
        (tiles.columns == pairs_.tile() ? inner_ : ragged)
            .run(tiles, scratch + worker * worker_bytes_);
      }
    });
  }

 private:
  TilePairs pairs_;
  int workers_;
  Exchange inner_;
  Exchange edge_;
  Exchange corner_;
  Index worker_bytes_;
};

}  // namespace

bool is_square(const Permutation& permutation) {
  const Axes& axes = permutation.axes;
  return axes.size() <= 3 && axes[0].extent == axes.back().extent &&
         axes[0].src_stride == permutation.width && axes.back().src_stride == axes[0].dst_stride;
}

std::unique_ptr<Phase> mirror_tiles(const Permutation& square, Budget budget) {
  if (cpu::divides_lane(square.width)) {
    return std::make_unique<KernelSquarePhase>(square, budget.workers);
  }
  return std::make_unique<PlannedSquarePhase>(square, budget.workers);
}

}  // namespace reaxis::inplace
