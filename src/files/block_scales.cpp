// A move of the weight is cut into boxes that lie within one block on both sides. For each, the
// scales' moves are asked where the elements of the destination's block came from.
#include "reaxis/block_scales.hpp"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "core/checks.hpp"
#include "core/integer.hpp"

namespace reaxis {
namespace {

// Blocks, in the units of a problem's offsets.
class BlockGrid {
 public:
  struct Dimension {
    Index extent;
    Index block;
    Index stride;
    Index count;  // of blocks
  };

  BlockGrid(const Blocks& blocks, DType dtype) {
    if (blocks.shape.size() != blocks.block.size()) refuse("a block needs the rank of its tensor");
    Index stride = dtype.width();
    Index per_item = std::max<Index>(blocks.item_bits / dtype.bits, 1);
    for (int i = blocks.shape.size() - 1; i >= 0; --i) {
      if (blocks.shape[i] < 1 || blocks.block[i] < 1) refuse("blocks must not be empty");
      const Index extent = blocks.shape[i] * per_item;
      const Index block = std::min(blocks.block[i], blocks.shape[i]) * std::exchange(per_item, 1);
      dimensions_.push_back({extent, block, stride, ceil_div(extent, block)});
      stride *= extent;
    }
    std::reverse(dimensions_.begin(), dimensions_.end());
  }

  [[nodiscard]] const std::vector<Dimension>& dimensions() const { return dimensions_; }

  [[nodiscard]] Index block_at(Index offset) const {
    Index number = 0;
    for (const Dimension& d : dimensions_) {
      number = number * d.count + offset / d.stride / d.block;
      offset %= d.stride;
    }
    return number;
  }

  // Whether `accept` takes the offset of any element of a block.
  template <class Accept>
  [[nodiscard]] bool any_of(Index number, const Accept& accept) const {
    return any_of(dimensions_.size(), number, 0, accept);
  }

 private:
  template <class Accept>
  [[nodiscard]] bool any_of(std::size_t rank, Index number, Index offset,
                            const Accept& accept) const {
    if (rank == 0) return accept(offset);
    const Dimension& d = dimensions_[rank - 1];
    const Index begin = number % d.count * d.block;
    for (Index i = begin; i < std::min(begin + d.block, d.extent); ++i) {
      if (any_of(rank - 1, number / d.count, offset + i * d.stride, accept)) return true;
    }
    return false;
  }

  std::vector<Dimension> dimensions_;
};

class ScaleOrigins {
 public:
  explicit ScaleOrigins(const BlockMoves& scale)
      : moves_(simplify(scale.problem).moves),
        src_(scale.src, scale.problem.src_dtype),
        dst_(scale.dst, scale.problem.dst_dtype) {}

  [[nodiscard]] bool links(Index src_block, Index dst_block) const {
    return dst_.any_of(dst_block, [&](Index offset) {
      return std::any_of(moves_.begin(), moves_.end(), [&](const Move& move) {
        const std::optional<Index> origin = origin_of(offset, move);
        return origin && src_.block_at(*origin) == src_block;
      });
    });
  }

 private:
  // The axes of a simplified move fall in their destination strides.
  static std::optional<Index> origin_of(Index offset, const Move& move) {
    Index rest = offset - move.dst_offset;
    Index origin = move.src_offset;
    for (const Axis& axis : move.axes) {
      const Index i = axis.extent > 1 ? rest / axis.dst_stride : 0;
      if (rest < 0 || i >= axis.valid()) return std::nullopt;
      rest -= i * axis.dst_stride;
      origin += i * axis.src_stride;
    }
    return rest == 0 ? std::optional(origin) : std::nullopt;
  }

  std::vector<Move> moves_;
  BlockGrid src_;
  BlockGrid dst_;
};

class WeightWalk {
 public:
  WeightWalk(const BlockMoves& weight, std::span<const BlockMoves> scales)
      : src_(weight.src, weight.problem.src_dtype),
        dst_(weight.dst, weight.problem.dst_dtype),
        scales_(scales.begin(), scales.end()) {}

  bool keeps_scales(Move move) {
    split_at_rows(move, src_, &Axis::src_stride);
    split_at_rows(move, dst_, &Axis::dst_stride);
    extents_.clear();
    src_steps_ = steps_of(move, src_, &Axis::src_stride);
    dst_steps_ = steps_of(move, dst_, &Axis::dst_stride);
    for (const Axis& axis : move.axes) extents_.push_back(axis.valid());
    return walk(move.axes, move.src_offset, move.dst_offset);
  }

 private:
  // For each dimension of a tensor, how far a step along each axis of the move goes.
  using Steps = std::vector<std::vector<Index>>;

  // The first `count` positions of `axis` are to be looked at by themselves.
  struct Cut {
    int axis;
    Index count;
  };

  // An axis that runs through whole rows becomes two, so that a box can cover a block's rows at
  // once.
  static void split_at_rows(Move& move, const BlockGrid& grid, Index Axis::*stride) {
    for (const BlockGrid::Dimension& d : grid.dimensions()) {
      for (int a = move.axes.size() - 1; a >= 0 && move.axes.size() < kMaxMoveRank; --a) {
        const Axis axis = move.axes[a];
        const Index row =
            axis.*stride > 0 && d.stride % axis.*stride == 0 ? d.stride / axis.*stride : 0;
        if (row < 2 || axis.valid() <= row || axis.valid() % row != 0) continue;
        move.axes[a] = {row, axis.src_stride, axis.dst_stride};
        move.axes.push_back({axis.valid() / row, row * axis.src_stride, row * axis.dst_stride});
      }
    }
  }

  static Steps steps_of(const Move& move, const BlockGrid& grid, Index Axis::*stride) {
    Steps steps;
    for (const BlockGrid::Dimension& d : grid.dimensions()) {
      steps.emplace_back();
      for (const Axis& axis : move.axes) {
        if (axis.*stride < 0) refuse("blocks cannot be followed through a flip");
        steps.back().push_back(axis.*stride / d.stride % d.extent);
      }
    }
    return steps;
  }

  // Nothing if the box lies within one block.
  [[nodiscard]] std::optional<Cut> cut_of(const BlockGrid& grid, const Steps& all,
                                          Index offset) const {
    for (std::size_t k = 0; k < all.size(); ++k) {
      const BlockGrid::Dimension& d = grid.dimensions()[k];
      const Index at = offset / d.stride;
      offset %= d.stride;
      const std::vector<Index>& steps = all[k];
      Index room = std::min(at - at % d.block + d.block, d.extent) - 1 - at;
      int widest = -1;
      for (int a = 0; a < std::ssize(steps); ++a) {
        room -= (extents_[a] - 1) * steps[a];
        if (extents_[a] > 1 && (widest < 0 || steps[a] > steps[widest])) widest = a;
      }
      if (room < 0) {
        return Cut{widest, std::max<Index>(extents_[widest] + floor_div(room, steps[widest]), 1)};
      }
    }
    return std::nullopt;
  }

  bool walk(const Axes& axes, Index src, Index dst) {
    const auto next_cut = [&] {
      const std::optional<Cut> cut = cut_of(src_, src_steps_, src);
      return cut ? cut : cut_of(dst_, dst_steps_, dst);
    };
    std::optional<Cut> cut = next_cut();
    if (!cut) {
      const Index from = src_.block_at(src);
      const Index to = dst_.block_at(dst);
      return std::any_of(scales_.begin(), scales_.end(),
                         [&](const ScaleOrigins& scale) { return scale.links(from, to); });
    }
    const int axis = cut->axis;
    const Index whole = extents_[axis];
    for (Index left = whole; left > 0;) {
      const Index count = cut && cut->axis == axis ? cut->count : left;
      extents_[axis] = count;
      if (!walk(axes, src, dst)) return false;
      src += count * axes[axis].src_stride;
      dst += count * axes[axis].dst_stride;
      extents_[axis] = left -= count;
      if (left > 0) cut = next_cut();
    }
    extents_[axis] = whole;
    return true;
  }

  BlockGrid src_;
  BlockGrid dst_;
  std::vector<ScaleOrigins> scales_;
  Steps src_steps_;
  Steps dst_steps_;
  std::vector<Index> extents_;  // of the box in hand
};

}  // namespace

bool keeps_its_scales(const BlockMoves& weight, std::span<const BlockMoves> scales) {
  WeightWalk walk(weight, scales);
  const std::vector<Move> moves = simplify(weight.problem).moves;
  return std::all_of(moves.begin(), moves.end(), [&](const Move& move) {
    const auto is_padding = [](const Axis& axis) { return axis.valid() == 0; };
    return std::any_of(move.axes.begin(), move.axes.end(), is_padding) || walk.keeps_scales(move);
  });
}

}  // namespace reaxis
