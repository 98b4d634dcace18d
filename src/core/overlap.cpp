#include "core/overlap.hpp"

#include <algorithm>

#include "core/integer.hpp"

namespace reaxis {
namespace {

// The question is NP-hard in general; this many steps take a few milliseconds.
constexpr Index kSearchSteps = 1'000'000;

struct Level {
  Index extent;
  Index stride;
  Index inner_reach;  // the bytes that all levels of smaller stride span
};
using Levels = PerAxis<Level, kMaxMoveRank>;

// Looks for two indices less than an element apart, choosing their difference one level at a time.
class CollisionSearch {
 public:
  explicit CollisionSearch(const Levels& levels) : levels_(levels) {}

  Overlap run() { return descend(levels_.size() - 1, 0, false); }

 private:
  Overlap descend(int depth, Index distance, bool distinct) {
    if (depth < 0) return distinct ? Overlap::found : Overlap::none;
    const auto [extent, stride, inner_reach] = levels_[depth];
    // By symmetry the first difference that is not zero can be taken as positive.
    const Index lowest =
        std::max(distinct ? 1 - extent : 0, floor_div(-inner_reach - distance, stride) + 1);
    const Index highest = std::min(extent - 1, floor_div(inner_reach - 1 - distance, stride));
    for (Index difference = lowest; difference <= highest; ++difference) {
      if (--steps_left_ < 0) return Overlap::undecided;
      const Overlap result =
          descend(depth - 1, distance + difference * stride, distinct || difference != 0);
      if (result != Overlap::none) return result;
    }
    return Overlap::none;
  }

  const Levels& levels_;
  Index steps_left_ = kSearchSteps;
};

}  // namespace

Overlap destination_overlap(const Axes& axes, Index width) {
  Levels levels;
  for (const Axis& axis : axes) {
    if (axis.extent == 1) continue;
    if (axis.dst_stride == 0) return Overlap::found;
    levels.push_back({axis.extent, magnitude(axis.dst_stride), 0});
  }
  std::sort(levels.begin(), levels.end(),
            [](const Level& a, const Level& b) { return a.stride < b.stride; });

  Index reach = width;
  bool nested = true;
  for (Level& level : levels) {
    nested &= level.stride >= reach;
    level.inner_reach = reach;
    reach += (level.extent - 1) * level.stride;
  }
  return nested ? Overlap::none : CollisionSearch(levels).run();
}

}  // namespace reaxis
