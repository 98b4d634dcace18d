#include "cpu/fill/fill.hpp"

#include <algorithm>

#include "core/integer.hpp"
#include "core/simplify.hpp"

namespace reaxis::cpu {
namespace {

// Up to this many terms a byte shuffle beats a detour or a small sheet.
constexpr Index kCheapTerms = 3;
// Smaller sheets spend more time in their loops than in their blocks.
constexpr Index kMinSheetBytes = 256;
// Shorter runs gain from being joined into whole vectors.
constexpr Index kMaxGatheredBytes = 128;

Move without_padding(Move move) {
  for (Axis& axis : move.axes) axis = {axis.valid(), axis.src_stride, axis.dst_stride};
  return move;
}

// A shuffle is worth it while a lane takes no more loads than copying its elements would.
Index worthwhile_terms(Index width) { return ceil_div(kLaneBytes, width) + (width > 8 ? -1 : 0); }

}  // namespace

FillBox fold(Move move, Index width) {
  simplify_in_place(move);
  if (!move.axes.empty()) {
    const Axis last = move.axes.back();
    if (last.src_stride == width && last.dst_stride == width && last.padding == 0) {
      width *= last.extent;
      move.axes.pop_back();
    }
  }
  return {move, width};
}

bool slower_in_source(const Axis& a, const Axis& b) {
  return magnitude(a.src_stride) > magnitude(b.src_stride);
}

std::vector<Offsets> offsets_of(std::span<const Axis> axes, Offsets origin) {
  Index count = 1;
  for (const Axis& axis : axes) count *= axis.extent;
  std::vector<Offsets> offsets(count);
  offsets[0] = origin;
  Index known = 1;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    for (Index i = known; i < known * axis->extent; ++i) {
      const Offsets previous = offsets[i - known];
      offsets[i] = {previous.src + axis->src_stride, previous.out + axis->dst_stride};
    }
    known *= axis->extent;
  }
  return offsets;
}

std::vector<Offsets> batch_of(const Move& move, AxisSet taken) {
  Axes rest;
  for (int i = 0; i < move.axes.size(); ++i) {
    const Axis& axis = move.axes[i];
    if ((taken & axis_bit(i)) != 0) continue;
    rest.push_back({axis.valid(), axis.src_stride, axis.dst_stride});
  }
  std::sort(rest.begin(), rest.end(), slower_in_source);
  return offsets_of(rest, {move.src_offset, move.dst_offset});
}

std::optional<int> Chain::next(const FillBox& box, AxisSet taken) const {
  for (int i = 0; i < box.move.axes.size(); ++i) {
    if ((taken & axis_bit(i)) == 0 && box.move.axes[i].*stride == length * box.width) return i;
  }
  return std::nullopt;
}

bool Chain::extend(const FillBox& box, AxisSet& taken) {
  const std::optional<int> axis = next(box, taken);
  if (!axis) return false;
  taken |= axis_bit(*axis);
  axes.push_back(*axis);
  length *= box.move.axes[*axis].extent;
  return true;
}

void Chain::extend_fully(const FillBox& box, AxisSet& taken) {
  while (extend(box, taken)) {
  }
}

std::vector<Index> Chain::opposite_offsets(const FillBox& box) const {
  const auto opposite = stride == &Axis::src_stride ? &Axis::dst_stride : &Axis::src_stride;
  std::vector<Index> offsets(length);
  Index known = 1;
  for (const int index : axes) {
    const Axis& axis = box.move.axes[index];
    for (Index i = known; i < known * axis.extent; ++i) {
      offsets[i] = offsets[i - known] + axis.*opposite;
    }
    known *= axis.extent;
  }
  return offsets;
}

std::unique_ptr<Fill> make_fill(const Move& tile, Index width, const Kernels& kernels,
                                std::optional<Strategy> preferred) {
  const Move valid = without_padding(tile);
  if (valid.element_count() == 0) return nullptr;
  const FillBox box = fold(valid, width);
  const auto sheet = [&](bool may_pack, Index min_bytes) {
    return make_sheet_fill(box, kernels, may_pack, min_bytes);
  };
  const auto shuffle = [&](Index max_terms) {
    return make_shuffle_fill(tile.has_padding() ? fold(tile, width) : box, kernels, max_terms);
  };

  std::unique_ptr<Fill> fill;
  if (preferred == Strategy::rows) return make_runs_fill(box, kernels);
  if (preferred == Strategy::tiles && (fill = sheet(false, 0))) return fill;
  if (preferred == Strategy::packed && (fill = sheet(true, 0))) return fill;
  if (preferred == Strategy::narrow) {
    if ((fill = make_planes_fill(box, kernels)) || (fill = shuffle(kLaneBytes))) return fill;
  }
  if (box.width % kLaneBytes == 0 && box.width < kMaxGatheredBytes) {
    const Strategy strategy = box.width > width ? Strategy::rows : Strategy::tiles;
    if ((fill = make_gather_fill(box, kernels, strategy))) return fill;
  }
  if (box.width > kLaneBytes) return make_runs_fill(box, kernels);

  if ((fill = make_planes_fill(box, kernels)) || (fill = sheet(true, kMinSheetBytes)) ||
      (fill = shuffle(1)) || (fill = make_gather_fill(box, kernels, Strategy::narrow)) ||
      (fill = shuffle(kCheapTerms)) || (fill = make_detour_fill(box, kernels)) ||
      (fill = sheet(true, 0)) || (fill = shuffle(worthwhile_terms(box.width)))) {
    return fill;
  }
  return make_runs_fill(box, kernels);
}

}  // namespace reaxis::cpu
