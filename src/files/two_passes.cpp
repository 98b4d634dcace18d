// One pass transposes square slabs, so with buffers of C elements its runs have sqrt(C). Here the
// temporary file holds square blocks of L elements instead. A slab of either pass is a row of C / L
// blocks: runs of L in the temporary file, and of C / sqrt(L) in the other. L = C^(2/3) makes all
// four equal: with 20 MiB of bytes, 75 KiB instead of 4.5.
#include "files/two_passes.hpp"

#include <cmath>

#include "core/integer.hpp"
#include "core/overlap.hpp"
#include "pipeline/slabs.hpp"

namespace reaxis::files {
namespace {

// An axis, and its strides in the temporary file.
struct BlockedAxis {
  Axis axis;
  Index block;
  Index inner_stride = 0;
  Index outer_stride = 0;
};

// Adds the axes from `next` on to both moves. An axis that ends in part of a block, or in padding,
// gives a second pair of moves for that edge.
void add_axes(const std::vector<BlockedAxis>& axes, std::size_t next, const Move& gather,
              const Move& scatter, BufferedProblem& result) {
  if (next == axes.size()) {
    result.gather.moves.push_back(gather);
    result.scatter.moves.push_back(scatter);
    return;
  }
  const auto& [axis, block, inner, outer] = axes[next];
  const Index blocks = axis.valid() / block;
  const Index rest = axis.valid() % block;
  const auto push = [](Move& move, const Axis& added) {
    if (added.extent != 1 || added.padding != 0) move.axes.push_back(added);
  };
  Move in = gather;
  Move out = scatter;
  push(in, {blocks, block * axis.src_stride, outer});
  push(in, {block, axis.src_stride, inner});
  push(out, {blocks, outer, block * axis.dst_stride});
  push(out, {block, inner, axis.dst_stride});
  add_axes(axes, next + 1, in, out, result);
  if (rest + axis.padding == 0) return;

  in = gather;
  out = scatter;
  in.src_offset += blocks * block * axis.src_stride;
  in.dst_offset += blocks * outer;
  out.src_offset += blocks * outer;
  out.dst_offset += blocks * block * axis.dst_stride;
  // A last block is filled up with zeros, which leaves no gaps to write around.
  push(in, {rest == 0 ? 0 : block, axis.src_stride, inner, rest == 0 ? 0 : block - rest});
  push(out, {rest + axis.padding, inner, axis.dst_stride, axis.padding});
  add_axes(axes, next + 1, in, out, result);
}

void add_move(const Move& move, Index width, Index block_elements, BufferedProblem& result) {
  Move valid = move;
  for (Axis& axis : valid.axes) axis = {axis.valid(), axis.src_stride, axis.dst_stride};
  const pipeline::Slabs blocks(
      {valid}, {width, width, block_elements * width, 0},
      [&](const pipeline::Moves& slab) { return slab.front().element_count() <= block_elements; });
  std::vector<BlockedAxis> axes;
  axes.reserve(move.axes.size());
  for (int i = 0; i < move.axes.size(); ++i) axes.push_back({move.axes[i], blocks.extent(i)});

  Index size = width;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    axis->inner_stride = size;
    size *= axis->block;
  }
  const Index per_byte = result.gather.src_dtype.is_nibble() ? 2 : 1;
  size = round_up(size, per_byte);
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    axis->outer_stride = size;
    size *= ceil_div(axis->axis.valid(), axis->block);
  }
  const Index begin = result.bytes * per_byte;
  add_axes(axes, 0, {move.src_offset, begin, {}}, {begin, move.dst_offset, {}}, result);
  result.bytes += size / per_byte;
}

}  // namespace

TwoPasses two_passes(const Problem& problem, Index capacity) {
  const Problem none{{}, problem.src_dtype, problem.dst_dtype};
  TwoPasses passes{{{{}, problem.src_dtype, problem.src_dtype}, none}, none};
  const Index width = problem.src_dtype.width();
  // A power of two, so that blocks divide the commonest extents.
  const Index block_elements = Index{1} << std::lround(std::log2(capacity / width) * 2 / 3);
  for (const Move& move : problem.moves) {
    if (source_range(move, width).size() <= capacity) {
      passes.direct.moves.push_back(move);
    } else {
      add_move(move, width, block_elements, passes.through_file);
    }
  }
  passes.through_file.gather = simplify(passes.through_file.gather);
  passes.through_file.scatter = simplify(passes.through_file.scatter);
  return passes;
}

}  // namespace reaxis::files
