// The first of these that applies:
//
//   small tensors        through buffers                                        1 pass
//   long runs            along cycles                                           1
//   squares              mirrored tiles                                         1
//   nearly square        a strip aside, then a square                           2
//   extents that factor  tiles (tiling.hpp)                                     1 to 3
//   any other matrix     a strip aside, then tiles                              3
//   anything else        the result's last axis to the end, as a matrix; then what is left
#include <algorithm>
#include <bit>

#include "core/fail.hpp"
#include "core/host_buffer.hpp"
#include "core/integer.hpp"
#include "inplace/phases.hpp"
#include "inplace/three_passes.hpp"

namespace reaxis::inplace {
namespace {

// Up to here no other way has fewer passes or better use of the cache.
constexpr Index kSmallTensorBytes = Index{512} << 10;
// What is left of the budget, per thread, for the workspace of the plans.
constexpr Index kWorkspaceAllowance = Index{768} << 10;
// A square and a shift, in the unit of `Tiling::cost`.
constexpr double kNearlySquareCost = 2.75;
// A matrix is nearly square if the strip is at most this part of it.
constexpr Index kNearlySquareParts = 8;
// A strip leaves runs this long where tiles of `kRoomyTileBytes` allow it.
constexpr Index kRoomyRunBytes = 4096;
constexpr Index kRoomyTileBytes = Index{1} << 20;

void add_phases(const Permutation& permutation, Budget budget, Phases& phases);

struct Sides {
  Index shorter;
  Index longer;
};

Sides sides_of(const Permutation& matrices) {
  const auto [shorter, longer] = std::minmax(matrices.axes[0].extent, matrices.axes[1].extent);
  return {shorter, longer};
}

bool is_nearly_square(const Permutation& permutation, Budget budget) {
  if (permutation.axes.size() != 2) return false;
  const auto [shorter, longer] = sides_of(permutation);
  const Index strip_bytes = (longer - shorter) * shorter * permutation.width;
  return longer > shorter && strip_bytes <= budget.bytes / 2 &&
         strip_bytes <= permutation.tensor_bytes() / kNearlySquareParts;
}

// What to take off the longer side, so that the rest is a multiple of a run. A tile of `shorter`
// runs and the strip always fit: 2 * 256 * shorter stays below 3.25 MiB + 2% of shorter^2.
Index excess_over_runs(const Permutation& matrices) {
  const auto [shorter, longer] = sides_of(matrices);
  const Index bytes = std::clamp(kRoomyTileBytes / shorter / 2, kMinRunBytes, kRoomyRunBytes);
  const auto run = static_cast<Index>(
      std::bit_ceil(static_cast<std::uint64_t>(ceil_div(bytes, matrices.width))));
  if (longer % run == 0 || longer < run) {
    fail(ErrorCode::unsupported, "cannot transpose ", longer, " by ", shorter, " elements of ",
         matrices.width, " bytes within the limit on scratch memory");
  }
  return longer % run;
}

void add_without_strip(const Permutation& matrices, Index excess, Budget budget, Phases& phases) {
  Index rows = matrices.axes[1].extent;
  Index columns = matrices.axes[0].extent;
  const Index strip_bytes = std::min(rows, columns) * excess * matrices.width;
  (rows >= columns ? rows : columns) -= excess;
  Phases rest = plan_phases(Permutation::transposition(1, rows, columns, matrices.width),
                            {budget.workers, budget.bytes - round_up(strip_bytes, kLineBytes)});
  phases.add(without_strip(matrices, excess, std::move(rest), budget));
}

// Exchanges the result's last axis with all that follow it in the source. It then belongs to the
// run, so what is left has fewer axes.
void add_last_axis_first(const Permutation& permutation, Budget budget, Phases& phases) {
  const Axis last = permutation.axes.back();
  const Index whole = permutation.tensor_bytes();
  add_phases(Permutation::transposition(permutation.batch * whole / (last.extent * last.src_stride),
                                        last.extent, last.src_stride / permutation.width,
                                        permutation.width),
             budget, phases);
  Move rest{.axes = permutation.axes};
  for (Axis& axis : rest.axes) {
    if (axis.src_stride < last.src_stride) axis.src_stride *= last.extent;
  }
  rest.axes.back().src_stride = permutation.width;
  rest.axes.push_back({permutation.batch, whole, whole});
  add_phases(Permutation::of(rest, permutation.width), budget, phases);
}

void add_phases(const Permutation& permutation, Budget budget, Phases& phases) {
  if (permutation.axes.empty()) return;
  if (permutation.tensor_bytes() <= kSmallTensorBytes) {
    return phases.add(through_buffers(permutation, budget));
  }
  if (permutation.width >= kMinRunBytes) return phases.add(along_cycles(permutation, budget));
  if (is_square(permutation) && permutation.axes[0].extent * permutation.width >= kMinRunBytes) {
    return phases.add(mirror_tiles(permutation, budget));
  }

  const std::optional<Tiling> tiling =
      choose_tiling(permutation, budget.bytes - budget.workers * kWorkspaceAllowance);
  if (is_nearly_square(permutation, budget) && (!tiling || tiling->cost > kNearlySquareCost)) {
    const auto [shorter, longer] = sides_of(permutation);
    add_without_strip(permutation, longer - shorter, budget, phases);
  } else if (tiling) {
    const auto [gather, tiles, scatter] = passes_of(permutation, tiling->tile);
    add_phases(gather, budget, phases);
    if (!tiles.axes.empty()) phases.add(through_buffers(tiles, budget));
    add_phases(scatter, budget, phases);
  } else if (permutation.axes.size() == 2) {
    add_without_strip(permutation, excess_over_runs(permutation), budget, phases);
  } else {
    add_last_axis_first(permutation, budget, phases);
  }
}

}  // namespace

Phases plan_phases(const Permutation& permutation, Budget budget) {
  Phases phases;
  add_phases(permutation, budget, phases);
  return phases;
}

}  // namespace reaxis::inplace
