#include "ascend/tiling/run.hpp"

#include <bit>

#include "core/function_ref.hpp"
#include "core/host_buffer.hpp"
#include "pipeline/ping_pong.hpp"
#include "reaxis/permute.hpp"

namespace reaxis::ascend::planner {
namespace {

using VisitMove = FunctionRef<void(const Move&)>;

// The whole job with elements of `width` units, its axes in the order of the output.
// Moves are large, so this and the stages below keep frames of their own, for small stacks.
[[gnu::noinline]] Move whole_move(const Job& job, Index width) {
  const DType dtype = DType::opaque(width);
  return lower_permute({job.shape, dtype}, {job.out_shape, dtype}, job.axes).moves[0];
}

// Cuts consecutive output positions of `move` into boxes: a ragged head and tail around a body.
void for_each_box(const Move& move, int axis, Index size, Range range, VisitMove visit) {
  if (range.empty()) return;
  if (range.size() == size) return visit(move);
  const Index layer = size / move.axes[axis].extent;
  const auto within_layer = [&](Range part) {
    if (part.empty()) return;
    const Index at = part.begin / layer;
    for_each_box(restrict_axis(move, axis, {at, at + 1}), axis + 1, layer,
                 {part.begin - at * layer, part.end - at * layer}, visit);
  };
  const Range body{ceil_div(range.begin, layer), range.end / layer};
  if (body.begin > body.end) return within_layer(range);
  within_layer({range.begin, body.begin * layer});
  if (!body.empty()) visit(restrict_axis(move, axis, body));
  within_layer({body.end * layer, range.end});
}

[[gnu::noinline]] Move box_of(const Job& job, const Move& whole, const Tile& tile) {
  Move box = whole;
  for (int i = 0; i < job.rank(); ++i) {
    const Index origin = tile.origin[job.axes[i]];
    box = restrict_axis(box, i, {origin, origin + tile.extent[job.axes[i]]});
  }
  return box;
}

// One bit for each element of the output.
class Ledger {
 public:
  explicit Ledger(Index elements) : elements_(elements), words_(ceil_div(elements, kWordBits)) {}

  // The offsets of `box` count elements.
  void record(const Move& box, Index number) {
    Move merged = box;
    for (Axis& axis : merged.axes) axis.src_stride = axis.dst_stride;
    merged = simplify(merged);
    if (merged.axes.empty() || merged.axes.back().dst_stride != 1) merged.axes.push_back({1, 1, 1});
    record_rows(merged.axes, 0, merged.dst_offset, number);
  }

  void check_complete() const {
    Index written = 0;
    for (const std::uint64_t word : words_) written += std::popcount(word);
    if (written == elements_) return;
    fail(ErrorCode::unsupported, "the tiling never writes ", elements_ - written, " of ", elements_,
         " elements");
  }

 private:
  static constexpr Index kWordBits = 64;

  void record_rows(const Axes& axes, int axis, Index offset, Index number) {
    if (axis + 1 < axes.size()) {
      for (Index i = 0; i < axes[axis].extent; ++i) {
        record_rows(axes, axis + 1, offset + i * axes[axis].dst_stride, number);
      }
      return;
    }
    for (const Index end = offset + axes.back().extent; offset < end;) {
      const Index bit = offset % kWordBits;
      const Index count = std::min(kWordBits - bit, end - offset);
      const std::uint64_t mask = ~std::uint64_t{0} >> (kWordBits - count) << bit;
      std::uint64_t& word = words_[offset / kWordBits];
      if ((word & mask) != 0) {
        fail(ErrorCode::unsupported, "the tiling writes element ",
             offset - bit + std::countr_zero(word & mask), " twice, the second time in tile ",
             number);
      }
      word |= mask;
      offset += count;
    }
  }

  Index elements_;
  std::vector<std::uint64_t> words_;
};

// Offsets go into the pointers, so that tiles of one shape share a plan.
void run_move(Move move, Index width, const std::byte* src, std::byte* dst) {
  src += std::exchange(move.src_offset, 0);
  dst += std::exchange(move.dst_offset, 0);
  execute({{move}, DType::opaque(width), DType::opaque(width)}, src, dst, {.threads = 1});
}

// One core's tiles, as the stages of the pipeline.
struct Core {
  const Job& job;
  const Schedule& schedule;
  const Move& whole;
  const std::byte* src;
  std::byte* dst;
  std::byte* unified_buffer;
  Index first_tile;

  static void start_load(Index /*piece*/, int /*slot*/) {}
  static void finish_store(Index /*piece*/, int /*slot*/) {}

  [[gnu::noinline]] void finish_load(Index piece, int slot) const {
    const Tile tile = schedule.tile(first_tile + piece);
    Move move = box_of(job, whole, tile);
    const std::byte* from = src;
    for (int stage = 0; stage < stages(); ++stage) {
      stage_side(move, &Axis::dst_stride, tile, stage);
      move.dst_offset = 0;
      run_move(move, job.width, from, buffer(slot, stage));
      stage_side(move, &Axis::src_stride, tile, stage);
      move.src_offset = 0;
      from = buffer(slot, stage);
    }
  }

  [[gnu::noinline]] void start_store(Index piece, int slot) const {
    const Tile tile = schedule.tile(first_tile + piece);
    Move move = box_of(job, whole, tile);
    stage_side(move, &Axis::src_stride, tile, stages() - 1);
    move.src_offset = 0;
    run_move(move, job.width, buffer(slot, stages() - 1), dst);
  }

  [[nodiscard]] int stages() const { return static_cast<int>(schedule.buffers.stagings.size()); }
  [[nodiscard]] std::byte* buffer(int slot, int stage) const {
    return unified_buffer + (slot * stages() + stage) * schedule.buffers.bytes;
  }

  // Gives one side of a move the strides that the tile has in a buffer.
  [[gnu::noinline]] void stage_side(Move& move, Index Axis::*side, const Tile& tile,
                                    int stage) const {
    const Dims strides = schedule.buffers.stagings[stage].place(tile.extent, job.width).strides;
    for (int i = 0; i < job.rank(); ++i) move.axes[i].*side = strides[job.axes[i]];
  }
};

void for_each_move(const Job& job, const Schedule& schedule, const Move& whole, const Tile& tile,
                   VisitMove visit) {
  if (!schedule.flat) return visit(box_of(job, whole, tile));
  for_each_box(whole, 0, job.volume(), {tile.origin[0], tile.origin[0] + tile.extent[0]}, visit);
}

}  // namespace

void verify(const Job& job, const Schedule& schedule) {
  const Buffers& buffers = schedule.buffers;
  const Index reserved =
      buffers.slots * std::ssize(buffers.stagings) * buffers.bytes + buffers.index_bytes;
  if (reserved > job.ub_bytes) {
    fail(ErrorCode::unsupported, "the tiling's buffers take ", reserved, " bytes of ",
         job.ub_bytes);
  }
  const Move whole = whole_move(job, 1);
  Ledger ledger(job.volume());
  for (Index number = schedule.core_begin.front(); number < schedule.core_begin.back(); ++number) {
    const Tile tile = schedule.tile(number);
    const Index needed = buffers.footprint(tile.extent, job.width);
    if (needed > buffers.bytes) {
      fail(ErrorCode::unsupported, "tile ", number, " of shape ", tile.extent, " on core ",
           tile.core, " does not fit: it needs ", needed, " bytes of a buffer that has ",
           buffers.bytes);
    }
    for_each_move(job, schedule, whole, tile, [&](const Move& box) { ledger.record(box, number); });
  }
  ledger.check_complete();
}

void carry_out(const Job& job, const Schedule& schedule, const std::byte* src, std::byte* dst) {
  const Move whole = whole_move(job, job.width);
  const HostBuffer unified_buffer(job.ub_bytes, "a core's unified buffer");
  for (Index core = 0; core < schedule.cores(); ++core) {
    const Range tiles{schedule.core_begin[core], schedule.core_begin[core + 1]};
    if (schedule.buffers.slots > 0) {
      const Core stages{job, schedule, whole, src, dst, unified_buffer.data(), tiles.begin};
      pipeline::ping_pong(tiles.size(), static_cast<pipeline::Slots>(schedule.buffers.slots),
                          stages);
      continue;
    }
    for (Index number = tiles.begin; number < tiles.end; ++number) {
      for_each_move(job, schedule, whole, schedule.tile(number),
                    [&](const Move& box) { run_move(box, job.width, src, dst); });
    }
  }
}

}  // namespace reaxis::ascend::planner
