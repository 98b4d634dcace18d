#include "layout/filter_layouts.hpp"

#include <algorithm>
#include <numeric>

#include "core/fail.hpp"
#include "core/integer.hpp"
#include "layout/blocking.hpp"

namespace reaxis::layout {
namespace {

using detail::Blocking;

constexpr Index kOutputsPerBlock = 16;
constexpr Index kChannelsPerPixel = 4;

// The fewest groups whose inputs and outputs together fill whole blocks, or else all.
Index groups_per_diagonal(const Dims& filter, Index groups, Index c0) {
  const Index for_inputs = c0 / std::gcd(filter[1], c0);
  const Index for_outputs = kOutputsPerBlock / std::gcd(filter[0] / groups, kOutputsPerBlock);
  return std::min(std::lcm(for_inputs, for_outputs), groups);
}

// [diagonals, outputs of a diagonal, inputs of a diagonal, D, H, W]
Dims shape_by_groups(const Layout& layout, const Dims& filter, Index c0) {
  const Index groups = layout.groups();
  if (filter[0] % groups != 0) {
    refuse("layout ", layout.name(), " has ", groups,
           " groups, which do not divide the N = ", filter[0], " outputs of the filter ", filter);
  }
  const Index together = groups_per_diagonal(filter, groups, c0);
  Dims held{ceil_div(groups, together)};
  for (const Index extent : filter) held.push_back(extent);
  held[1] = filter[0] / groups * together;
  held[2] = element_count({filter[1], together});
  return held;
}

std::vector<AxisMap> maps_by_groups(const Dims& filter, Index groups, Index c0,
                                    std::vector<AxisMap> held) {
  const Index stride = merged(held[0].levels).front().stride;
  held.erase(held.begin());
  held[0].skew = {filter[0] / groups, groups_per_diagonal(filter, groups, c0), stride, true};
  return held;
}

// [N, H * W * 4]
Dims shape_by_pixels(const Layout& layout, const Dims& filter, Index c0) {
  if (filter[1] > kChannelsPerPixel) {
    refuse("layout ", layout, " holds at most ", kChannelsPerPixel, " channels, but the filter ",
           filter, " has C = ", filter[1]);
  }
  if (c0 % kChannelsPerPixel != 0) {
    refuse("layout ", layout, " needs a c0 that is a multiple of ", kChannelsPerPixel, ", not ",
           c0);
  }
  return {filter[0], element_count({filter[2], filter[3], round_up(filter[1], kChannelsPerPixel)})};
}

std::vector<AxisMap> maps_by_pixels(const Dims& filter, Index c0,
                                    const std::vector<AxisMap>& held) {
  const Addressing& joined = held[1].levels;
  const Index channel_stride = joined.back().stride;
  const Index block_stride = joined.size() > 1 ? joined.front().stride : 0;
  const Index per_block = c0 / kChannelsPerPixel;
  Addressing pixels{{per_block, block_stride}};
  if (per_block > 1) pixels.push_back({1, kChannelsPerPixel * channel_stride});

  // After this many rows, one starts a block again.
  const Index rows = std::min(per_block / std::gcd(filter[3], per_block), filter[2]);
  return {held[0],
          {{{1, channel_stride}}, kChannelsPerPixel},
          {{}, filter[2], Skew{1, rows, rows * filter[3] / per_block * block_stride, false}},
          {pixels, held[1].padded_extent / kChannelsPerPixel}};
}

}  // namespace

Dims folded_shape(const Layout& layout, const Dims& logical, Index c0) {
  const Blocking::Fold fold = Blocking::of(layout).fold;
  if (fold == Blocking::Fold::groups) return shape_by_groups(layout, logical, c0);
  return fold == Blocking::Fold::pixels ? shape_by_pixels(layout, logical, c0) : logical;
}

std::vector<AxisMap> filter_maps(const Layout& layout, const Dims& logical, Index c0,
                                 std::vector<AxisMap> held) {
  const Blocking::Fold fold = Blocking::of(layout).fold;
  if (fold == Blocking::Fold::groups) {
    return maps_by_groups(logical, layout.groups(), c0, std::move(held));
  }
  if (fold == Blocking::Fold::pixels) return maps_by_pixels(logical, c0, held);
  return held;
}

}  // namespace reaxis::layout
