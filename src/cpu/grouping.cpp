#include "cpu/grouping.hpp"

#include <algorithm>

#include "core/integer.hpp"
#include "core/simplify.hpp"
#include "cpu/tile_program.hpp"

namespace reaxis::cpu {
namespace {

// With runs this long, few of a move's lines are shared.
constexpr Index kUnsharedRunBytes = 256;
// Cells lie whole in each tile, which needs room for several positions of the shared axes too.
constexpr Index kMaxCellBytes = Index{4} << 10;

Group alone(const Move& move) { return {move.axes, {Move{move.src_offset, move.dst_offset, {}}}}; }

bool has(const Axes& axes, const Axis& axis) {
  return std::find(axes.begin(), axes.end(), axis) != axes.end();
}

// Whether enough of the data lies in short runs for shared lines to matter.
bool shares_many_lines(const std::vector<Move>& moves, Widths widths) {
  Index all = 0;
  Index in_short_runs = 0;
  for (const Move& move : moves) {
    all += move.element_count();
    if (contiguous_bytes(move, &Axis::dst_stride, widths.dst) < kUnsharedRunBytes ||
        contiguous_bytes(move, &Axis::src_stride, widths.src) < kUnsharedRunBytes) {
      in_short_runs += move.element_count();
    }
  }
  // A few short runs at the edges do not pay for a buffer.
  constexpr Index kNegligibleShare = 16;
  return in_short_runs > all / kNegligibleShare;
}

// Short runs belong to the cells, even where two moves happen to have the same length.
bool may_share(const Axis& axis, Widths widths) {
  return axis.extent > 1 &&
         (axis.dst_stride != widths.dst || axis.extent * widths.dst >= kUnsharedRunBytes);
}

// Undoes merges: an axis that has `part` inside it is split, so that `part` stands alone.
Axes expose(const Axes& axes, const Axis& part) {
  Axes split;
  for (const Axis& axis : axes) {
    const Index inner = axis.dst_stride != 0 ? part.dst_stride / axis.dst_stride : 0;
    const Index outer = inner > 0 ? axis.extent / inner / part.extent : 0;
    const bool holds = outer > 0 && outer * part.extent * inner == axis.extent &&
                       part.dst_stride == inner * axis.dst_stride &&
                       part.src_stride == inner * axis.src_stride &&
                       axis.padding == inner * part.padding && (outer == 1 || axis.padding == 0);
    if (!holds) {
      split.push_back(axis);
      continue;
    }
    if (outer > 1) {
      split.push_back({outer, part.extent * part.src_stride, part.extent * part.dst_stride});
    }
    split.push_back(part);
    if (inner > 1) split.push_back({inner, axis.src_stride, axis.dst_stride});
  }
  return split;
}

Axes expose_all(Axes axes, const Axes& parts, Widths widths) {
  for (const Axis& part : parts) {
    if (may_share(part, widths)) axes = expose(axes, part);
  }
  return axes;
}

// The group with one more move, if their cells stay small.
std::optional<Group> joined(const Group& group, const Move& move, Widths widths) {
  const Axes theirs = expose_all(group.shared, move.axes, widths);
  const Axes ours = expose_all(move.axes, theirs, widths);
  Group result{{}, group.cells};
  for (const Axis& axis : theirs) {
    if (may_share(axis, widths) && has(ours, axis)) {
      result.shared.push_back(axis);
    } else {
      for (Move& cell : result.cells) cell.axes.push_back(axis);
    }
  }
  Move& added = result.cells.emplace_back(Move{move.src_offset, move.dst_offset, {}});
  for (const Axis& axis : ours) {
    if (!has(result.shared, axis)) added.axes.push_back(axis);
  }
  Index bytes = 0;
  for (const Move& cell : result.cells) bytes += cell.element_count() * widths.larger();
  if (result.shared.empty() || bytes > kMaxCellBytes) return std::nullopt;
  return result;
}

}  // namespace

Widths Group::run_widths(Widths elements) const {
  Index count = 0;
  for (const Move& cell : cells) count += cell.element_count();
  Widths widths{count * elements.src, count * elements.dst};
  for (const Axis& axis : shared) {
    if (axis.src_stride != 0) widths.src = std::min(widths.src, magnitude(axis.src_stride));
    widths.dst = std::min(widths.dst, magnitude(axis.dst_stride));
  }
  return widths;
}

std::vector<Group> Group::split() const {
  std::vector<Group> groups;
  groups.reserve(cells.size());
  for (Move move : cells) {
    for (const Axis& axis : shared) move.axes.push_back(axis);
    simplify_in_place(move);
    groups.push_back(alone(move));
  }
  return groups;
}

std::vector<Group> group_moves(const std::vector<Move>& moves, Widths widths, bool may_join) {
  // Moves that belong together come close together, so only the last few groups are tried.
  constexpr std::size_t kGroupsTried = 8;

  may_join = may_join && moves.size() > 1 && shares_many_lines(moves, widths);
  std::vector<Group> groups;
  for (const Move& move : moves) {
    const auto take_in = [&](Group& group) {
      std::optional<Group> larger = joined(group, move, widths);
      if (larger) group = std::move(*larger);
      return larger.has_value();
    };
    const auto tried = groups.rbegin() + (may_join ? std::min(groups.size(), kGroupsTried) : 0);
    if (std::none_of(groups.rbegin(), tried, take_in)) groups.push_back(alone(move));
  }
  return groups;
}

}  // namespace reaxis::cpu
