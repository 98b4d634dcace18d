#include "pipeline/slabs.hpp"

#include <algorithm>
#include <utility>

#include "core/integer.hpp"

namespace reaxis::pipeline {
namespace {

// Extents that are not powers of two are multiples of this: whole register blocks for the kernels,
// and whole bytes of 4-bit elements.
constexpr Index kExtentStep = 16;

Index doubled(Index extent) { return 2 * extent; }
Index an_eighth_more(Index extent) {
  return extent < kExtentStep ? doubled(extent) : round_up(extent + extent / 8, kExtentStep);
}

int find_axis(const Axes& axes, const Axis& like) {
  for (int i = 0; i < axes.size(); ++i) {
    if (axes[i].src_stride == like.src_stride && axes[i].dst_stride == like.dst_stride) return i;
  }
  return -1;
}

bool follows(const Move& move, const Move& first) {
  return std::all_of(move.axes.begin(), move.axes.end(), [&](const Axis& axis) {
    const int match = find_axis(first.axes, axis);
    return axis.extent == 1 || (match >= 0 && axis.extent <= first.axes[match].extent);
  });
}

}  // namespace

std::vector<Moves> families(const Moves& moves) {
  std::vector<const Move*> by_size;
  by_size.reserve(moves.size());
  for (const Move& move : moves) by_size.push_back(&move);
  std::stable_sort(by_size.begin(), by_size.end(), [](const Move* a, const Move* b) {
    return a->element_count() > b->element_count();
  });
  std::vector<Moves> all;
  for (const Move* move : by_size) {
    auto family = std::find_if(all.begin(), all.end(),
                               [&](const Moves& known) { return follows(*move, known.front()); });
    if (family == all.end()) family = all.emplace(all.end());
    family->push_back(*move);
  }
  return all;
}

Slabs::Slabs(Moves family, const SlabGoal& goal, Fits fits) : family_(std::move(family)) {
  for (const Axis& axis : axes()) box_.push_back(axis.extent);
  const Index size = family_.front().element_count() * std::max(goal.src_width, goal.dst_width);
  if (size <= goal.ample_size && fits(family_)) return;

  grain_ = goal.grain.empty() ? Extents::filled(axes().size(), 1) : Extents(goal.grain);
  for (int i = 0; i < box_.size(); ++i) box_[i] = std::min(box_[i], grain_[i]);
  grow(goal, doubled, fits);
  grow(goal, an_eighth_more, fits);
  // Shares each axis evenly, so that no sliver is left at its end.
  for (int i = 0; i < box_.size(); ++i) {
    const Index whole = axes()[i].extent;
    const Index even = round_up(ceil_div(whole, ceil_div(whole, box_[i])), kExtentStep);
    if (even < box_[i]) try_extent(i, even, fits);
  }
}

Index Slabs::count() const {
  Index slabs = 1;
  for (int i = 0; i < box_.size(); ++i) slabs *= ceil_div(axes()[i].extent, box_[i]);
  return slabs;
}

Moves Slabs::operator[](Index slab) const {
  Extents corner = box_;
  for (int i = box_.size() - 1; i >= 0; --i) {
    const Index along = ceil_div(axes()[i].extent, box_[i]);
    corner[i] = slab % along * box_[i];
    slab /= along;
  }
  return box_at(corner);
}

Moves Slabs::box_at(const Extents& corner) const {
  Moves parts;
  for (Move part : family_) {
    bool present = true;
    for (int i = 0; present && i < box_.size(); ++i) {
      const int own = find_axis(part.axes, axes()[i]);
      const Index extent = own < 0 ? 1 : part.axes[own].extent;
      const Index end = corner[i] + box_[i];
      if (own < 0 || (extent <= box_[i] && extent < axes()[i].extent)) {
        present = end >= axes()[i].extent;  // an edge, which lies next to the last slab
      } else {
        present = corner[i] < extent;
        if (present) part = restrict_axis(part, own, {corner[i], std::min(end, extent)});
      }
    }
    if (present) parts.push_back(part);
  }
  return parts;
}

Slabs::Run Slabs::run(Index Axis::*stride, Index width) const {
  const bool source = stride == &Axis::src_stride;
  const auto positions = [&](int i) { return source ? axes()[i].valid() : axes()[i].extent; };
  const auto step = [&](int i) { return magnitude(axes()[i].*stride); };
  int cut = -1;
  for (int i = 0; i < box_.size(); ++i) {
    if (step(i) != 0 && box_[i] < positions(i) && (cut < 0 || step(i) < step(cut))) cut = i;
  }
  Index length = width;
  for (int i = 0; i < box_.size(); ++i) {
    if (step(i) != 0 && (cut < 0 || step(i) <= step(cut))) {
      length *= std::min(box_[i], positions(i));
    }
  }
  return {length, cut};
}

bool Slabs::is_ample(const SlabGoal& goal) const {
  Index size = std::max(goal.src_width, goal.dst_width);
  for (const Index extent : box_) size *= extent;
  const auto is_long = [&](Run side) { return side.next_axis < 0 || side.length >= goal.long_run; };
  return size >= goal.ample_size && is_long(run(&Axis::src_stride, goal.src_width)) &&
         is_long(run(&Axis::dst_stride, goal.dst_width));
}

bool Slabs::try_extent(int axis, Index extent, Fits fits) {
  extent = std::min(round_up(extent, grain_[axis]), axes()[axis].extent);
  const Index before = std::exchange(box_[axis], extent);
  // A whole box in the far corner meets every edge.
  Extents far = box_;
  for (int i = 0; i < far.size(); ++i) far[i] = axes()[i].extent - box_[i];
  if (fits(box_at(far)) && fits(box_at(Extents::filled(box_.size(), 0)))) return true;
  box_[axis] = before;
  return false;
}

void Slabs::grow(const SlabGoal& goal, Index (*larger)(Index), Fits fits) {
  bool src_grows = true;
  bool dst_grows = true;
  while (!is_ample(goal)) {
    const Run src = run(&Axis::src_stride, goal.src_width);
    const Run dst = run(&Axis::dst_stride, goal.dst_width);
    src_grows = src_grows && src.next_axis >= 0;
    dst_grows = dst_grows && dst.next_axis >= 0;
    if (!src_grows && !dst_grows) return;
    const bool is_shorter = src.length < std::min(dst.length, goal.ample_source_run);
    const bool source = src_grows && (!dst_grows || is_shorter);
    const int axis = source ? src.next_axis : dst.next_axis;
    (source ? src_grows : dst_grows) = try_extent(axis, larger(box_[axis]), fits);
  }
}

}  // namespace reaxis::pipeline
