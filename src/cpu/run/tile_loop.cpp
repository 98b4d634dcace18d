// Runs a range of a tiled move's tiles on one thread. All that depends on the operands' addresses
// is decided here.
#include <algorithm>
#include <cstring>

#include "core/integer.hpp"
#include "cpu/run/tiled_move.hpp"
#include "cpu/run/writer.hpp"

namespace reaxis::cpu {

class TiledMove::TileLoop {
 public:
  TileLoop(const TiledMove& tiled_move, const Operands& operands, std::byte* scratch)
      : tiled_move_(tiled_move),
        tables_(tiled_move.tables_),
        job_(tiled_move.job_),
        kernels_(*tiled_move.isa_->kernels),
        src_(reinterpret_cast<std::uintptr_t>(operands.src) + tiled_move.tiling_.move.src_offset),
        dst_(operands.dst + tiled_move.tiling_.move.dst_offset),
        converting_(operands.epilogue != nullptr),
        streaming_(tiled_move.choice_.streaming &&
                   !(converting_ && operands.epilogue->reads_destination())),
        aligned_(tiled_move.stream_alignment_ != 0 &&
                 address(dst_) % tiled_move.stream_alignment_ == 0),
        pattern_(tables_.pattern),
        scratch_(scratch) {
    pattern_.terms = tables_.terms.list.data();
    if (tiled_move.choice_.buffered || (streaming_ && !aligned_)) {
      writer_.emplace(tables_, job_, kernels_, operands.epilogue, streaming_, scratch,
                      memory_queue_);
    }
    shifts_ = {shift_of(tables_.cuts[kSrc], static_cast<Index>(src_), false),
               shift_of(tables_.cuts[kDst], address(dst_), streaming_ && writer_)};
    // A conversion gives the memory queue as many turns again as the producer does.
    const Index turns = converting_ && !tiled_move.tiling_.rows.empty() ? 2 : 1;
    const Index fetched =
        tables_.fetches.in(whole_tile()).size() * (tables_.fetch.size() + kLineBytes);
    memory_queue_.reads.rate =
        ceil_div(kRateUnit * fetched, turns * tiled_move.tiling_.elements() * job_.src_width);
    memory_queue_.fetches_near = tiled_move.choice_.bursts;
    memory_queue_.writes.rate = ceil_div(kRateUnit * job_.dst_width, turns * job_.src_width);
  }

  void run(Range numbers) {
    Tile next = locate(numbers.begin);
    for (Index number = numbers.begin; number < numbers.end; ++number) {
      const Tile tile = next;
      if (number + 1 < tiled_move_.tile_count_) {
        next = locate(number + 1);
        if (tiled_move_.choice_.prefetching) queue_reads(next);
      }
      if (!tile.ranges[kDst].empty()) run_strips(tile, next);
    }
    if (writer_) writer_->finish();
    if (streaming_) kernels_.fence();
  }

 private:
  struct Tile {
    Offsets at{0, 0};
    /// Its first unit along each cut; the ranges count from there.
    std::array<Index, 2> first{};
    Ranges ranges;
    bool is_padding = false;
  };

  static Index address(const std::byte* pointer) {
    return reinterpret_cast<std::intptr_t>(pointer);
  }

  // How many units later a tile begins and ends, so that it has whole cache lines. Rows that start
  // at different places in a line can only have them by overlapping the next tile.
  static Range shift_of(const Cut& cut, Index start, bool may_overlap) {
    if (cut.unit_bytes == 0) return {};
    const Index late = -start & (kLineBytes - 1);
    const Range shift = cut.rows_alike
                            ? Range{late / cut.unit_bytes, ceil_div(late, cut.unit_bytes)}
                            : Range{0, ceil_div(kLineBytes - 1, cut.unit_bytes)};
    return may_overlap || shift.empty() ? shift : Range{};
  }

  [[nodiscard]] Ranges whole_tile() const {
    return {Range{0, tables_.cuts[kSrc].per_tile}, Range{0, tables_.cuts[kDst].per_tile}};
  }

  [[nodiscard]] Tile locate(Index number) const {
    Tile tile;
    for (const Loop& loop : tiled_move_.loops_) {
      const Index i = number % loop.count;
      number /= loop.count;
      tile.at.out += i * loop.step.out;
      tile.is_padding |= i >= loop.valid;
      if (!tile.is_padding) tile.at.src += i * loop.step.src;
      for (const Side side : {kSrc, kDst}) {
        if (loop.axis == tables_.cuts[side].axis)
          tile.first[side] = i * tables_.cuts[side].per_tile;
      }
    }
    for (const Side side : {kSrc, kDst}) {
      const Cut& cut = tables_.cuts[side];
      tile.ranges[side] = {
          tile.first[side] == 0 ? 0 : shifts_[side].begin,
          std::min(cut.per_tile + shifts_[side].end, cut.units - tile.first[side])};
    }
    return tile;
  }

  void queue_reads(const Tile& tile) {
    const Range runs = tables_.fetches.in(tile.ranges);
    RunQueue& reads = memory_queue_.reads;
    reads.base = src_ + tile.at.src + tables_.fetch.begin;
    reads.bytes = tables_.fetch.size();
    for (const Side side : {kSrc, kDst}) {
      const Range units = tile.ranges[side];
      reads.base += units.begin * tables_.fetch_unit[side];
      reads.bytes += (units.size() - tables_.cuts[side].per_tile) * tables_.fetch_unit[side];
    }
    reads.next = tables_.fetch_runs.data() + runs.begin;
    reads.end =
        reads.next + (tile.is_padding || runs.empty() || reads.bytes <= 0 ? 0 : runs.size());
  }

  void run_strips(const Tile& tile, const Tile& next) {
    const Range all = tile.ranges[kSrc];
    const bool one_at_a_time = tables_.block_step.out != 0;
    const Index strip = writer_ || one_at_a_time ? tables_.strip : all.size();
    for (Index begin = all.begin, end = 0; begin < all.end; begin = end) {
      end = all.end - begin <= strip + strip / 2 ? all.end : begin + strip;
      if (begin < shifts_[kSrc].begin) end = std::min(shifts_[kSrc].begin, all.end);
      const Offsets at{tile.at.src + begin * tables_.block_step.src,
                       tile.at.out + begin * tables_.block_step.out};
      const Ranges block{Range{begin, end}, tile.ranges[kDst]};
      if (tiled_move_.choice_.hints.lookahead != 0) {
        next_src_ = end < all.end ? source_of(tile, end) : source_of(next, next.ranges[kSrc].begin);
      }
      writer_ ? run_buffered(tile, at, block) : run_direct(at, block);
    }
  }

  // Of the block that begins this far along the source's cut.
  [[nodiscard]] std::uintptr_t source_of(const Tile& tile, Index unit) const {
    const Ranges first{Range{unit, unit}, Range{}};
    return src_ + tile.at.src + unit * tables_.block_step.src +
           tables_.columns.in(first).begin * tables_.column_step +
           tables_.direct.items[tables_.items.in(first).begin].src;
  }

  [[nodiscard]] Block block_of(Index src, const Ranges& ranges, const Target& target,
                               std::byte* out) const {
    const Range rows = tables_.rows.in(ranges);
    const Range columns = tables_.columns.in(ranges);
    const Range items = tables_.items.in(ranges);
    src += columns.begin * tables_.column_step;
    return {.src = reinterpret_cast<const std::byte*>(src_ + src),  // NOLINT(*-int-to-ptr)
            .out = out,
            .items = target.items.data() + items.begin,
            .item_count = items.size(),
            .src_rows = tables_.src_rows.data() + rows.begin,
            .rows = rows.size(),
            .out_columns = target.columns.data() + columns.begin,
            .columns = columns.size(),
            .cell_bytes = tables_.cell.in(ranges).size() * job_.src_width,
            .row_step = target.row_step,
            .column_step = tables_.column_step,
            .even_step = tiled_move_.choice_.bursts ? target.even_step : 0,
            .pattern = &pattern_,
            .hints = tiled_move_.choice_.hints,
            .next_src = next_src_};
  }

  void produce(const Block& block, bool streaming) {
    const Method method = tiled_move_.choice_.method;
    const Producer producer = method == Method::squares    ? kernels_.squares
                              : method == Method::shuffles ? kernels_.shuffles[streaming ? 1 : 0]
                                                           : kernels_.cells[streaming ? 1 : 0];
    producer(block, memory_queue());
  }

  MemoryQueue* memory_queue() {
    return (streaming_ && writer_) || tiled_move_.choice_.prefetching ? &memory_queue_ : nullptr;
  }

  void run_direct(Offsets at, const Ranges& ranges) {
    const Index first_row = tables_.rows.in(ranges).begin;
    Block block = block_of(at.src, ranges, tables_.direct,
                           dst_ + at.out + first_row * tables_.direct.row_step);
    if (tiled_move_.joins_lines()) return kernels_.lines(block, scratch_, memory_queue());
    block.hints.is_far = tiled_move_.choice_.prefetching;
    produce(block,
            streaming_ && (!tiled_move_.long_cells_ || block.cell_bytes >= kAnyAlignmentBytes));
  }

  // Returns the block's values.
  const std::byte* fill(const Tile& tile, Index src, const Ranges& ranges, Index runs) {
    Ranges valid = ranges;
    for (const Side side : {kSrc, kDst}) {
      valid[side].end = std::min(ranges[side].end, tables_.cuts[side].valid - tile.first[side]);
    }
    std::byte* const buffer = writer_->buffer();
    const bool padded = tile.is_padding || tables_.padded || valid != ranges;
    if (padded) std::memset(buffer, 0, runs * tables_.pitch);
    if (tile.is_padding || valid[kSrc].empty() || valid[kDst].empty()) return buffer;

    const Block block =
        block_of(src, valid, tables_.buffered, buffer - ranges[kSrc].begin * tables_.buffer_unit);
    // A single run can be converted where it lies.
    if (converting_ && !padded && tiled_move_.tiling_.rows.empty() && runs == 1 &&
        block.items->src == 0) {
      return block.src;
    }
    produce(block, false);
    for (Index run = 0; job_.pair_axis >= 0 && run < runs; run += 2) {
      std::byte* const even = buffer + run * tables_.pitch;
      kernels_.exchange_halves(even, even + tables_.pitch, tables_.pitch);
    }
    return buffer;
  }

  void run_buffered(const Tile& tile, Offsets at, const Ranges& ranges) {
    const Range run = tables_.run.in(ranges);
    const Range runs = tables_.runs.in(ranges);
    const std::byte* values = fill(tile, at.src, ranges, runs.size());

    const Cut& cut = tables_.cuts[kDst];
    const bool on_lines = cut.unit_bytes != 0;
    const Index owned = on_lines ? std::min(run.end, cut.per_tile * tables_.run.size) : run.end;
    at.out += tables_.piece_step == 0 ? run.begin * job_.dst_width
                                      : run.begin / tables_.piece * tables_.piece_step;
    writer_->write(values, {.dst = dst_ + at.out,
                            .runs = std::span(tables_.dst_runs).subspan(runs.begin, runs.size()),
                            .elements = run.size(),
                            .owned = owned - run.begin,
                            .continues = on_lines && tile.first[kDst] > 0});
  }

  const TiledMove& tiled_move_;
  const Tables& tables_;
  const Job& job_;
  const Kernels& kernels_;
  std::uintptr_t src_;  // not a pointer, since a move of nothing but padding has no source
  std::byte* dst_;
  bool converting_;
  bool streaming_;
  bool aligned_;
  ShufflePattern pattern_;
  std::byte* scratch_;
  MemoryQueue memory_queue_;
  std::optional<Writer> writer_;
  Ranges shifts_;
  std::uintptr_t next_src_ = 0;
};

void TiledMove::run(Range tiles, const Operands& operands, std::byte* scratch) const {
  TileLoop(*this, operands, scratch).run(tiles);
}

}  // namespace reaxis::cpu
