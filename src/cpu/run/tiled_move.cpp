#include "cpu/run/tiled_move.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/integer.hpp"
#include "cpu/run/writer.hpp"

namespace reaxis::cpu {
namespace {

// With shorter runs, too many lines would be written in parts.
constexpr Index kMinStreamedRunBytes = 384;

// The bytes that a producer writes in ascending order before it jumps.
Index sequential_bytes(const Tiling& tiling, Index width) {
  Index bytes = width;
  int matched = 0;
  for (const Places* list : {&tiling.cell, &tiling.rows, &tiling.columns, &tiling.batch}) {
    for (const int axis : *list) {
      if (matched == tiling.run.size() || tiling.run[matched++] != axis) return bytes;
      bytes *= tiling.tile[axis];
    }
  }
  return bytes;
}

}  // namespace

TiledMove::TiledMove(const Job& job, const Choice& choice, const Isa& isa)
    : isa_(&isa),
      job_(job),
      choice_(choice),
      tiling_(tile_job(job, choice)),
      tables_(job, choice, tiling_) {
  for (int place = job.move.axes.size() - 1; place >= 0; --place) {
    const Axis& axis = tiling_.move.axes[place];
    const Index tile = tiling_.tile[place];
    if (tile == axis.extent && axis.valid() > 0) continue;
    loops_.push_back({place,
                      ceil_div(axis.extent, tile),
                      {tile * axis.src_stride, tile * axis.dst_stride},
                      ceil_div(axis.valid(), tile)});
    tile_count_ *= loops_.back().count;
  }
  if (choice.source_order) {
    std::ranges::sort(loops_, {}, [](const Loop& loop) {
      return std::pair(magnitude(loop.step.src), -loop.axis);
    });
  }
  choose_writer();
}

// Corrects the choice to what the job allows, so that it says what runs.
void TiledMove::choose_writer() {
  const Tiling& t = tiling_;
  const Index cell_bytes = tables_.cell.size * job_.src_width;
  // A cell that is all padding has no bytes.
  if (choice_.method == Method::squares &&
      (tables_.cell.cut >= 0 || !has_squares(cell_bytes) || tables_.column_step != cell_bytes ||
       tables_.buffered.row_step != cell_bytes)) {
    choice_.method = Method::cells;
  }
  const bool shuffles = choice_.method == Method::shuffles;
  const bool dense = tables_.piece_step == 0;
  long_cells_ = !shuffles && t.count(t.cell) * job_.src_width >= kAnyAlignmentBytes;
  const bool on_lines = tables_.cuts[kDst].unit_bytes != 0;
  if (choice_.streaming &&
      !(dense && (on_lines || t.count(t.run) * job_.dst_width >= kMinStreamedRunBytes))) {
    choice_.streaming = choice_.buffered = false;
  }
  stream_alignment_ = find_stream_alignment();

  bool padded = false;
  for (int place = 0; place < t.move.axes.size(); ++place) {
    const bool spelled_out = shuffles && contains(t.rows, place) && place != t.rows.back();
    padded |= t.move.axes[place].padding > 0 && !spelled_out;
  }
  choice_.buffered = padded || (!dense && choice_.method != Method::cells) || job_.converting ||
                     job_.pair_axis >= 0 || choice_.buffered ||
                     (choice_.streaming && stream_alignment_ == 0);
}

Index TiledMove::find_stream_alignment() const {
  const Tiling& t = tiling_;
  if (long_cells_) return 1;
  if (choice_.method == Method::squares) {
    return divides_lane(tables_.cell.size * job_.src_width) ? 1 : 0;
  }

  const bool shuffles = choice_.method == Method::shuffles;
  const Places& unit = shuffles ? t.rows : t.cell;
  Index bits =
      shuffles ? tables_.pattern.bytes | t.move.axes[unit.back()].extent * tables_.direct.row_step
               : tables_.cell.size * job_.src_width;
  for (int place = 0; place < t.move.axes.size(); ++place) {
    if (!contains(unit, place)) bits |= t.move.axes[place].dst_stride;
  }
  const bool sequential = sequential_bytes(t, job_.dst_width) >= kMinStreamedRunBytes;
  return sequential && bits % kLaneBytes == 0 ? kLaneBytes : 0;
}

Index TiledMove::scratch_bytes() const {
  if (joins_lines()) {
    const Ranges most{Range{0, tables_.cuts[kSrc].in_tables}, Range{0, 1}};
    return (tables_.columns.in(most).size() + kLineBytes) * kLineBytes;
  }
  return choice_.buffered || choice_.streaming ? Writer::scratch_bytes(tables_, job_) : 0;
}

PlanInfo TiledMove::info() const {
  PlanInfo info;
  info.move = tiling_.move;
  info.tile.assign(tiling_.tile.begin(), tiling_.tile.end());
  for (int place = 0; place < tiling_.move.axes.size(); ++place) {
    if (std::ranges::find(loops_, place, &Loop::axis) == loops_.end())
      info.tile_order.push_back(place);
  }
  for (auto loop = loops_.rbegin(); loop != loops_.rend(); ++loop)
    info.tile_order.push_back(loop->axis);
  info.tile_count = tile_count_;
  info.streaming = choice_.streaming;

  const Index cell_bytes = tiling_.count(tiling_.cell) * job_.src_width;
  const std::string producer =
      choice_.method == Method::shuffles ? concat("byte shuffles, ", tables_.terms.per_window,
                                                  " for each ", tiling_.window, " bytes")
      : choice_.method == Method::squares
          ? concat("register transposes of ", tiling_.count(tiling_.rows), " x ",
                   tiling_.count(tiling_.columns), " ", cell_bytes, "-byte elements")
          : concat("copies of ", cell_bytes, "-byte runs");
  info.kernel =
      concat(isa_->name, ": ", producer,
             choice_.buffered ? ", through a buffer"
             : joins_lines()  ? ", joined into lines"
                              : "",
             choice_.source_order ? ", in source order" : "",
             choice_.hints.lookahead + choice_.hints.along_rows != 0 ? ", looking ahead" : "",
             choice_.prefetching ? ", prefetched" : "");
  return info;
}

}  // namespace reaxis::cpu
