#include "cpu/run/patches.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/integer.hpp"

namespace reaxis::cpu {
namespace {

// Small enough to share out evenly, and to stay in the first-level cache.
constexpr Index kTileBytes = 16384;
// A tile has at least this many patches of an axis that it cuts, or they would overlap too much;
// and at most one in so many is moved twice.
constexpr Index kMinPatchesOfPart = 8;
constexpr Index kPatchesPerOverlap = 32;

}  // namespace

Patches::Patches(const PatchShape& shape, std::span<const Axis> axes, int workers) {
  describe_patch(shape, axes, patch_);
  const int rank = static_cast<int>(axes.size()) -
                   (axes.back().dst_stride * axes.back().extent == shape.cell ? 1 : 0);
  struct Step {
    Index distance;
    int place;
  };
  PerAxis<Step> nearest_first;
  Index patch_bytes = shape.cell;
  for (int place = rank - 1; place >= 0; --place) {
    const Axis& axis = axes[place];
    const Index step = shape.extent(place);
    patch_bytes *= step;
    if (step == axis.extent) continue;
    const Index in_source = axis.src_stride == 0 ? axis.dst_stride : magnitude(axis.src_stride);
    // Of two that are about as near, the one along which the destination goes on comes first.
    nearest_first.push_back({step * std::min(2 * in_source, axis.dst_stride), place});
  }
  std::ranges::sort(nearest_first, {}, &Step::distance);

  places_.push_back({0, 0});
  patch_.repeats = 1;
  patch_.step = patch_.last_step = {0, 0};
  for (int i = 0; i < nearest_first.size(); ++i) {
    const int place = nearest_first[i].place;
    const Axis& axis = axes[place];
    const Index step = shape.extent(place);
    const Index patches = ceil_div(axis.extent, step);
    Index room = kTileBytes / (patch_bytes * patch_.repeats * places_.size());
    if (i > 0) room = std::min<Index>(room, kMaxPlaces / places_.size());
    // The lines of the other side must be finished before they leave the cache.
    const bool other_side_waits =
        i + 1 < nearest_first.size() && nearest_first[i + 1].distance <= 2 * kLineBytes;
    if (other_side_waits && patches > 2 * kMinPatchesOfPart)
      room = std::min(room, kMinPatchesOfPart);
    if (room < std::min(patches, kMinPatchesOfPart)) room = 1;
    // Where tiles overlap, two threads may write the same lines.
    const auto overlap = [&] { return round_up(patches, ceil_div(patches, room)) - patches; };
    while (i > 0 && overlap() * kPatchesPerOverlap > patches) --room;
    const Index count = ceil_div(patches, room);
    const Index tile = std::min(ceil_div(patches, count) * step, axis.extent);
    i == 0 ? set_repeats(axis, tile, step) : add_places(axis, tile, step);
    loops_.push_back({axis, tile, count, place});
    tile_count_ *= count;
  }
  // Workers share out the last loop, and should write few of the same lines.
  const auto reach = [](const Loop& loop) {
    return loop.count > 1 ? loop.tile * loop.axis.dst_stride : 0;
  };
  Loop* const slowest = std::ranges::max_element(loops_, {}, reach);
  if (workers > 1 && slowest != loops_.end()) std::rotate(slowest, slowest + 1, loops_.end());
}

void Patches::set_repeats(const Axis& axis, Index tile, Index step) {
  const Index last = (tile - 1) % step + 1;
  patch_.repeats = ceil_div(tile, step);
  patch_.step = {step * axis.src_stride, step * axis.dst_stride};
  patch_.last_step = {last * axis.src_stride, last * axis.dst_stride};
}

void Patches::add_places(const Axis& axis, Index tile, Index step) {
  const int inner = places_.size();
  for (Index next = step; next < tile; next += step) {
    const Index at = std::min(next, tile - step);
    for (int i = 0; i < inner; ++i) {
      places_.push_back(
          {places_[i].src + at * axis.src_stride, places_[i].out + at * axis.dst_stride});
    }
  }
}

void Patches::run(Range tiles, const std::byte* src, std::byte* dst, const Kernels& kernels) const {
  for (Index number = tiles.begin; number < tiles.end; ++number) {
    Offsets first{0, 0};
    Index rest = number;
    for (const Loop* loop = loops_.begin(); rest > 0; rest /= loop++->count) {
      const Index at = std::min(rest % loop->count * loop->tile, loop->axis.extent - loop->tile);
      first = {first.src + at * loop->axis.src_stride, first.out + at * loop->axis.dst_stride};
    }
    kernels.patches(patch_, src + first.src, dst + first.out, places_.data(), places_.size());
  }
}

void Patches::describe(PlanInfo& info) const {
  info.kernel +=
      concat("patches of ", patch_.loads.count, " loads and ", patch_.stores.count, " stores");
  info.tile_count = tile_count_;
  for (int place = 0; place < info.move.axes.size(); ++place) {
    const Loop* const loop = std::ranges::find(loops_, place, &Loop::place);
    info.tile.push_back(loop == loops_.end() ? info.move.axes[place].extent : loop->tile);
    if (loop == loops_.end()) info.tile_order.push_back(place);
  }
  for (int i = loops_.size() - 1; i >= 0; --i) info.tile_order.push_back(loops_[i].place);
}

}  // namespace reaxis::cpu
