// Threads, padding and casts all come down to smaller boxes, found by halving.
#include "cpu/run/direct.hpp"

#include <bit>

#include "core/integer.hpp"
#include "core/simplify.hpp"
#include "cpu/run/box.hpp"
#include "runtime/work_shares.hpp"

namespace reaxis::cpu {
namespace {

// Values wait on the stack for their conversion, and a thread's may be as small as 64 KiB.
constexpr Index kStagedBytes = 8192;
// A longer run of the source is converted where it lies.
constexpr Index kMinUnstagedElements = 64;
// Each run of the destination takes a call, so those are kept this many times as long as the
// source's.
constexpr Index kSourceRunsPerRun = 8;
// A worker that starts late leaves most of its pieces to the others.
constexpr int kPiecesPerWorker = 4;
// Bytes that patches move in a cycle, at the least; and elements that a common conversion does.
constexpr Index kPatchedPerCycle = 8;
constexpr Index kConvertedPerCycle = 2;
// Rows that evict each other take a third longer than with a plan, and others a tenth.
constexpr Index kCrowdedFactor = 3;

alignas(kLineBytes) constexpr std::byte kZeros[kMaxDirectWidth] = {};

// The axis whose halving leaves the longest runs on both sides; null if there is one element.
Axis* axis_to_halve(Move& move, const Transfer& transfer) {
  Axis* best = nullptr;
  Index best_reach = 0;
  for (Axis& axis : move.axes) {
    const Index in_source = kSourceRunsPerRun * magnitude(axis.src_stride) / transfer.src_width;
    const Index in_destination = axis.dst_stride / transfer.dst_width;
    const Index reach =
        axis.extent * (in_source == 0 ? in_destination : std::min(in_source, in_destination));
    if (axis.extent > 1 && reach > best_reach) {
      best = &axis;
      best_reach = reach;
    }
  }
  return best;
}

// About `part / whole` of an extent, at most half, in whole vectors where it is long enough.
Index first_part(Index extent, Index part, Index whole) {
  const Index unit =
      std::bit_floor(static_cast<std::uint64_t>(std::clamp<Index>(extent / 16, 1, 64)));
  return round_up(ceil_div(extent * part, whole), unit);
}

void skip(Move& move, const Axis& axis, Index positions) {
  move.src_offset += positions * axis.src_stride;
  move.dst_offset += positions * axis.dst_stride;
}

// Converts runs along `*run`, whose values are dense, for each position of the axes before it.
void convert_runs(const Axis* axis, const Axis* run, const std::byte* values, std::byte* dst,
                  const Epilogue& epilogue) {
  if (axis == run) return epilogue.store(values, run->extent, dst, run->dst_stride);
  for (Index i = 0; i < axis->extent; ++i) {
    convert_runs(axis + 1, run, values + i * axis->src_stride, dst + i * axis->dst_stride,
                 epilogue);
  }
}

[[gnu::noinline]] void convert_staged(const Move& move, const Transfer& transfer) {
  alignas(kLineBytes) std::byte staged[kStagedBytes];
  Move step;
  const auto through_buffer = [&](Index Axis::*stride) {
    step = move;
    Index bytes = transfer.src_width;
    for (int place = step.axes.size() - 1; place >= 0; --place) {
      step.axes[place].*stride = bytes;
      bytes *= step.axes[place].extent;
    }
    drop_unit_axes(step);
    merge_neighbours(step);
  };
  through_buffer(&Axis::dst_stride);
  copy_box(step.axes, transfer.src_width, transfer.operands.src + move.src_offset, staged,
           transfer.kernels);
  through_buffer(&Axis::src_stride);
  if (step.axes.empty()) step.axes.push_back({1, 0, transfer.dst_width});
  convert_runs(step.axes.begin(), &step.axes.back(), staged,
               transfer.operands.dst + move.dst_offset, *transfer.operands.epilogue);
}

void convert_in_halves(Move& move, const Transfer& transfer) {
  if (move.element_count() * transfer.src_width <= kStagedBytes) {
    return convert_staged(move, transfer);
  }
  Axis& axis = *axis_to_halve(move, transfer);
  const Index extent = axis.extent;
  // In whole vectors, so that few boxes are ragged.
  const Index half = axis.extent =
      round_up(extent / 2, std::min<Index>(std::bit_floor<std::uint64_t>(extent / 2), kLineBytes));
  convert_in_halves(move, transfer);
  skip(move, axis, half);
  axis.extent = extent - half;
  convert_in_halves(move, transfer);
  skip(move, axis, -half);
  axis.extent = extent;
}

void run_unpadded(Move& move, const Transfer& transfer) {
  const auto& [src, dst, epilogue] = transfer.operands;
  const Axes& axes = move.axes;
  if (epilogue == nullptr) {
    copy_box(axes, transfer.src_width, src + move.src_offset, dst + move.dst_offset,
             transfer.kernels);
  } else if (!axes.empty() && axes.back().src_stride == transfer.src_width &&
             axes.back().extent >= kMinUnstagedElements) {
    convert_runs(axes.begin(), &axes.back(), src + move.src_offset, dst + move.dst_offset,
                 *epilogue);
  } else {
    convert_in_halves(move, transfer);
  }
}

// Writes the padding of one axis, as a move from zeros.
[[gnu::noinline]] void pad(const Move& move, int padded, Transfer transfer) {
  Move zeros = restrict_axis(move, padded, {move.axes[padded].valid(), move.axes[padded].extent});
  zeros.src_offset = 0;
  Index bytes = transfer.src_width;
  for (int place = zeros.axes.size() - 1; place >= 0; --place) {
    Axis& axis = zeros.axes[place];
    axis = {axis.extent, bytes * axis.extent <= kMaxDirectWidth ? bytes : 0, axis.dst_stride};
    if (axis.src_stride != 0) bytes *= axis.extent;
  }
  simplify_in_place(zeros);
  transfer.operands.src = kZeros;
  run_unpadded(zeros, transfer);
}

// Writes all the padding, and leaves the rest of the move. Returns whether there is any.
bool remove_padding(Move& move, const Transfer& transfer, bool writes) {
  for (int place = 0; place < move.axes.size(); ++place) {
    Axis& axis = move.axes[place];
    if (axis.padding == 0) continue;
    if (writes) pad(move, place, transfer);
    axis = {axis.valid(), axis.src_stride, axis.dst_stride};
    if (axis.extent == 0) return false;
  }
  return true;
}

// The slowest axis that can be cut evenly, so that workers share few lines of the destination; or
// else the longest.
Axis* axis_to_share(Move& move, const Transfer& transfer) {
  constexpr Index kMinUnevenExtent = 15;
  constexpr Index kMinSourceRun = 4 * kLineBytes;
  for (Axis& axis : move.axes) {
    const bool even = axis.extent % 2 == 0 || axis.extent >= kMinUnevenExtent;
    if (even && axis.extent * magnitude(axis.src_stride) >= 2 * kMinSourceRun &&
        axis.extent * axis.dst_stride >= 2 * kMinSourceRun) {
      return &axis;
    }
  }
  return axis_to_halve(move, transfer);
}

// Narrows a move to piece `number` of `count`, by halving both. Returns whether anything is left.
bool take_piece(Move& move, Index number, Index count, const Transfer& transfer) {
  while (count > 1) {
    Axis* const axis = axis_to_share(move, transfer);
    if (axis == nullptr) return number == 0;
    const Index earlier = count / 2;
    const Index part = first_part(axis->extent, earlier, count);
    const bool is_later = number >= earlier;
    if (is_later) skip(move, *axis, part);
    axis->extent = is_later ? axis->extent - part : part;
    number -= is_later ? earlier : 0;
    count = is_later ? count - earlier : earlier;
  }
  drop_unit_axes(move);
  return true;
}

// The commonest call: a whole plain move, with no padding, whose destination's strides fall. It is
// simplified in one pass, since for a tiny move each loop is a mispredicted branch.
[[gnu::noinline]] bool try_run_usual(const Move& move, const Transfer& transfer) {
  Axis simple[kMaxMoveRank];
  Axis* end = simple;
  Axis outer{1, 0, INT64_MAX};
  for (const Axis& axis : move.axes) {
    if (axis.padding != 0 || axis.extent == 0) return false;
    if (axis.extent == 1) continue;
    if (axis.dst_stride <= 0 || axis.dst_stride >= outer.dst_stride) return false;
    // Unsigned, because a later axis may turn out to be empty.
    const auto extent = static_cast<std::uint64_t>(axis.extent);
    const bool merges = ((outer.src_stride - extent * axis.src_stride) |
                         (outer.dst_stride - extent * axis.dst_stride)) == 0;
    outer = {static_cast<Index>(extent * (merges ? outer.extent : 1)), axis.src_stride,
             axis.dst_stride};
    end += merges ? 0 : 1;
    end[-1] = outer;
  }
  copy_box({simple, end}, transfer.src_width, transfer.operands.src + move.src_offset,
           transfer.operands.dst + move.dst_offset, transfer.kernels);
  return true;
}

[[gnu::noinline]] void run_piece(std::span<const Move> moves, Index number, Index count,
                                 const Transfer& transfer) {
  for (Move move : moves) {
    if (move.element_count() == 0 || !remove_padding(move, transfer, number == 0)) continue;
    simplify_in_place(move);
    if (count == 1 || take_piece(move, number, count, transfer)) run_unpadded(move, transfer);
  }
}

}  // namespace

void move_directly(std::span<const Move> moves, const Transfer& transfer, int workers,
                   Index bytes) {
  if (workers == 1) {
    const bool plain = moves.size() == 1 && transfer.operands.epilogue == nullptr;
    if (!plain || !try_run_usual(moves[0], transfer)) run_piece(moves, 0, 1, transfer);
    return;
  }
  const Index pieces = workers * (is_worth_balancing(bytes, workers) ? kPiecesPerWorker : 1);
  const auto run = [=](Range numbers, int /*worker*/) {
    run_piece(moves, numbers.begin, pieces, transfer);
  };
  parallel_for(pieces, workers, 1, run, bytes);
}

Index direct_cycles(const Move& move, Index src_width, bool converting, const Kernels& kernels) {
  const Index elements = move.element_count();
  // Padding takes several boxes, each with short runs.
  if (elements == 0 || move.has_padding()) return elements;
  const auto [cycles, crowded] = box_cost(simplify(move).axes, src_width, kernels);
  if (crowded) return kCrowdedFactor * cycles;
  if (converting) return cycles + elements / kConvertedPerCycle;
  return kernels.patches == nullptr ? cycles
                                    : std::min(cycles, elements * src_width / kPatchedPerCycle);
}

}  // namespace reaxis::cpu
