#include "cpu/tile_program.hpp"

#include <algorithm>

#include "core/integer.hpp"
#include "core/simplify.hpp"

namespace reaxis::cpu {
namespace {

// The pump's unit of work.
constexpr Index kPieceBytes = 8 * kLineBytes;
static_assert(kPieceBytes + kPieceBytes / 2 <= kMaxPieceLines * kLineBytes);
// A shorter run may not hold a single whole line.
constexpr Index kMinStreamedRunBytes = kLineBytes;

struct Span {
  Index offset;
  Index bytes;
};

// One side of a tile, as a move that writes it.
Move side_of(const Move& tile, bool source) {
  Move side{0, source ? tile.src_offset : tile.dst_offset, {}};
  for (const Axis& axis : tile.axes) {
    if (!source) {
      side.axes.push_back({axis.extent, 0, axis.dst_stride});
    } else if (axis.src_stride != 0 || axis.valid() == 0) {
      side.axes.push_back({axis.valid(), 0, axis.src_stride});
    }
  }
  return simplify(side);
}

// Appends the runs of a side. Elements no further apart than `max_step` count as one run.
void append_runs(Move side, Index width, Index max_step, std::vector<Span>& runs) {
  if (side.element_count() == 0) return;
  Index bytes = width;
  while (!side.axes.empty() && side.axes.back().dst_stride <= std::max(bytes, max_step)) {
    bytes += (side.axes.back().extent - 1) * side.axes.back().dst_stride;
    side.axes.pop_back();
  }
  for (const Offsets& at : offsets_of(side.axes, {0, side.dst_offset})) {
    runs.push_back({at.out, bytes});
  }
}

// The runs of all parts in order, joined where they touch.
std::vector<Span> runs_of(std::span<const Move> parts, bool source, Index width, Index max_step) {
  std::vector<Span> runs;
  for (const Move& part : parts) append_runs(side_of(part, source), width, max_step, runs);
  if (parts.size() == 1) return runs;
  std::sort(runs.begin(), runs.end(), [](Span a, Span b) { return a.offset < b.offset; });
  std::vector<Span> joined;
  for (const Span run : runs) {
    if (!joined.empty() && run.offset <= joined.back().offset + joined.back().bytes + max_step) {
      Span& last = joined.back();
      last.bytes = std::max(last.bytes, run.offset + run.bytes - last.offset);
    } else {
      joined.push_back(run);
    }
  }
  return joined;
}

// Calls `visit(at, bytes)` for pieces of a run; none is under half of `kPieceBytes` unless all is.
template <class Visit>
void for_each_piece(Index run_bytes, Visit visit) {
  for (Index at = 0; at < run_bytes;) {
    const Index left = run_bytes - at;
    const Index bytes = left < kPieceBytes + kPieceBytes / 2 ? left : kPieceBytes;
    visit(at, bytes);
    at += bytes;
  }
}

// Where a run starts within a line is not known yet, so the list allows for one line more.
std::vector<Lines> prefetch_list(const std::vector<Span>& runs) {
  std::vector<Lines> list;
  list.reserve(runs.size());
  for (const Span run : runs) {
    const Index last = run.offset + run.bytes - 1;
    const Index count = ceil_div(run.bytes, kLineBytes) + 1;
    const Index first = last - (count - 1) * kLineBytes;
    for_each_piece(count * kLineBytes, [&](Index at, Index bytes) {
      list.push_back({first + at + bytes, bytes / kLineBytes});
    });
  }
  return list;
}

// An odd number of lines keeps the runs out of each other's cache sets.
Index pitch_of(Index run_bytes) {
  return run_bytes < 2 * kLineBytes ? run_bytes
                                    : (ceil_div(run_bytes, kLineBytes) | 1) * kLineBytes;
}

void add_run(TileProgram& program, Index dst, Index count, Widths widths) {
  program.runs.push_back({dst, count, program.values_bytes, program.results_bytes});
  program.values_bytes += pitch_of(count * widths.src);
  program.results_bytes += pitch_of(count * widths.dst);
}

// The buffer holds the tile in the destination's order. Returns the move that puts it there.
Move lay_out_one(Move tile, Widths widths, TileProgram& program) {
  drop_unit_axes(tile);
  Axes& axes = tile.axes;
  // A padded axis of extent 1 has no stride to speak of.
  program.dst_step = widths.dst;
  for (const Axis& axis : axes) {
    if (axis.extent > 1) program.dst_step = axis.dst_stride;
  }
  int outer = axes.size();
  Index count = 1;
  while (outer > 0 &&
         (axes[outer - 1].extent == 1 || axes[outer - 1].dst_stride == count * program.dst_step)) {
    axes[--outer].dst_stride = count * widths.src;
    count *= axes[outer].extent;
  }
  for (const Offsets& at : offsets_of({axes.begin(), axes.begin() + outer}, {0, tile.dst_offset})) {
    add_run(program, at.out, count, widths);
  }
  for (Index stride = pitch_of(count * widths.src); outer > 0; stride *= axes[outer].extent) {
    axes[--outer].dst_stride = stride;
  }
  tile.dst_offset = 0;
  return tile;
}

// The same for one of several parts, whose joined runs are already laid out.
std::optional<Move> lay_out_part(const Move& part, Widths widths, const TileProgram& program) {
  const auto in_buffer = [&](Index dst) {
    const auto run = std::partition_point(program.runs.begin(), program.runs.end(),
                                          [&](const BufferRun& r) { return r.dst <= dst; }) -
                     1;
    return run->values + (dst - run->dst) / widths.dst * widths.src;
  };
  Move placed = part;
  placed.dst_offset = in_buffer(part.dst_offset);
  Axes both;  // destination strides against buffer strides
  for (Axis& axis : placed.axes) {
    if (axis.extent == 1) continue;
    const Index stride = in_buffer(part.dst_offset + axis.dst_stride) - placed.dst_offset;
    // Within a run the strides agree by construction.
    if (axis.dst_stride != widths.dst) both.push_back({axis.extent, axis.dst_stride, stride});
    axis.dst_stride = stride;
  }
  for (const Offsets& at : offsets_of(both, {part.dst_offset, placed.dst_offset})) {
    if (in_buffer(at.src) != at.out) return std::nullopt;
  }
  return placed;
}

void add_pieces(TileProgram& program, Index width) {
  const bool streamable =
      program.dst_step == width &&
      std::all_of(program.runs.begin(), program.runs.end(),
                  [&](const BufferRun& run) { return run.count * width >= kMinStreamedRunBytes; });
  if (!streamable) return;
  program.carries = std::ssize(program.runs);
  for (const BufferRun& run : program.runs) {
    const Index run_bytes = run.count * width;
    for_each_piece(run_bytes, [&](Index at, Index bytes) {
      program.pieces.push_back({run.dst + at, static_cast<std::int32_t>(run.results + at),
                                static_cast<std::uint16_t>(bytes), at == 0,
                                at + bytes == run_bytes});
    });
  }
}

FetchLists fetch_lists(const std::vector<Span>& runs) {
  FetchLists lists;
  for (const Span run : runs) {
    lists.run_bytes = run.bytes;
    lists.start_bits |= run.offset - runs[0].offset;
    lists.fresh.push_back(run.offset);
    for (Index at = 0; at < run.bytes; at += kLineBytes) {
      const Index last = run.offset + std::min(at + kLineBytes, run.bytes) - 1;
      lists.fresh.push_back(last);
      lists.continued.push_back(last);
    }
  }
  for (std::vector<Index>* list : {&lists.continued, &lists.fresh}) {
    list->resize(list->size() + Feed::kMargin, Index{list->back()});
  }
  return lists;
}

std::unique_ptr<Streamer> make_streamer(std::span<const Move> parts, const Route& route) {
  if (!route.unbuffered || parts.size() > 1 || parts[0].has_padding()) return nullptr;
  const FillBox box = fold(parts[0], route.widths.src);
  const StreamingKernels& kernels = *route.kernels->streaming;
  if (auto planes = make_planes_streamer(box, route.step_bits, kernels)) return planes;
  if (auto sheet = make_sheet_streamer(box, route.step_bits, kernels)) return sheet;
  return make_gather_streamer(box, route.step_bits,
                              box.width > route.widths.src ? Strategy::rows : Strategy::tiles,
                              kernels);
}

}  // namespace

Index contiguous_bytes(const Move& move, Index Axis::*stride, Index width) {
  const Move side = side_of(move, stride == &Axis::src_stride);
  const bool dense = !side.axes.empty() && side.axes.back().dst_stride == width;
  return dense ? side.axes.back().extent * width : width;
}

std::optional<TileProgram> compile_tile(std::span<const Move> parts, const Route& route) {
  TileProgram program;
  for (const Move& part : parts) program.bytes += part.element_count() * route.widths.dst;
  if (route.prefetching) {
    const std::vector<Span> runs = runs_of(parts, true, route.widths.src, kLineBytes);
    program.reads = prefetch_list(runs);
    if (route.unbuffered && !runs.empty()) program.fetches = fetch_lists(runs);
  }
  program.streamer = make_streamer(parts, route);
  if (program.streamer) {
    program.carries = program.streamer->traits().carries;
    return program;
  }

  const auto add_fill = [&](const Move& move) {
    program.padded |= move.has_padding();
    if (auto fill = make_fill(move, route.widths.src, *route.kernels, route.preferred)) {
      program.fill_work += fill->work();
      program.fills.push_back(std::move(fill));
    }
  };

  if (!route.staged) {
    for (const Move& part : parts) add_fill(part);
  } else if (parts.size() == 1) {
    add_fill(lay_out_one(parts[0], route.widths, program));
  } else {
    program.dst_step = route.widths.dst;
    for (const Span run : runs_of(parts, false, route.widths.dst, 0)) {
      add_run(program, run.offset, run.bytes / route.widths.dst, route.widths);
    }
    for (const Move& part : parts) {
      const std::optional<Move> placed = lay_out_part(part, route.widths, program);
      if (!placed) return std::nullopt;
      add_fill(*placed);
    }
  }

  if (route.streaming) add_pieces(program, route.widths.dst);
  if (route.prefetching && (program.pieces.empty() || route.converting)) {
    program.writes = prefetch_list(runs_of(parts, false, route.widths.dst, kLineBytes));
  }
  return program;
}

}  // namespace reaxis::cpu
