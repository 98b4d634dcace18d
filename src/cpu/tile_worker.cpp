// Three tiles are under way at once: while one is filled, the one before it is streamed out of the
// other buffer, and the one after it is prefetched.
#include "cpu/tile_worker.hpp"

#include <algorithm>
#include <cstring>

#include "core/integer.hpp"

namespace reaxis::cpu {
namespace {

// Results written between two calls of the pump, when a staged tile leaves through the epilogue.
constexpr Index kEpilogueBytes = 512;

template <class Item>
Job<Item> job_for(const std::vector<Item>& items, Index work) {
  const Index count = std::ssize(items);
  const Index cost = work / std::max<Index>(count, 1);
  return {items.data(), items.data() + count, cost, -cost};
}

struct Buffer {
  std::byte* data = nullptr;
  // Fills write the same bytes each time, so padding stays zero while the program stays.
  const TileProgram* holds = nullptr;

  void prepare_for(const TileProgram& program) {
    if (program.padded && holds != &program) std::memset(data, 0, program.values_bytes);
    holds = &program;
  }
};

class TileWorker {
 public:
  TileWorker(const ScheduleRun& run, std::byte* scratch)
      : run_(run),
        route_(run.schedule.sweeps[0].route),
        may_stream_(run.epilogue == nullptr || !run.epilogue->reads_destination()),
        paced_count_(ceil_div(kEpilogueBytes, route_.widths.dst)) {
    if (scratch == nullptr) return;
    const ScratchLayout& layout = run.schedule.scratch;
    const auto take = [&scratch](Index bytes) { return std::exchange(scratch, scratch + bytes); };
    take(kLineBytes);
    results_[0].data = take(layout.results_bytes);
    results_[1].data = take(layout.results_bytes);
    values_.data = take(layout.values_bytes + kLineBytes);
    if (layout.backlog_bytes > 0) {
      backlog_ = reinterpret_cast<Backlog*>(take(layout.backlog_bytes));
      backlog_->count = 0;
      backlog_->turn = 0;
    }
    carries_ = reinterpret_cast<Carry*>(scratch);
    for (Index slot = 0; slot < layout.carries; ++slot) carries_[slot].end = nullptr;
  }

  void move(const TileRef& tile, const TileRef& next) {
    const TileProgram& program = *tile.program;
    if (program.streamer) return stream(tile, next);
    const bool staged = tile.sweep->route.staged;
    const bool streams = may_stream_ && !program.pieces.empty();
    Index work = program.fill_work;
    if (staged && (run_.epilogue != nullptr || !streams)) work += program.results_bytes;
    Pump* pump = start_pump(next, work);

    Buffer& buffer = run_.epilogue != nullptr ? values_ : results_[turn_];
    if (staged) buffer.prepare_for(program);
    std::byte* out = staged ? buffer.data : run_.dst + tile.dst;
    for (const auto& fill : program.fills) fill->run(run_.src + tile.src, out, pump);
    if (staged && (run_.epilogue != nullptr || !streams)) empty(buffer, tile, streams, pump);

    if (pump != nullptr) route_.kernels->finish(*pump);
    unwritten_ = streams ? tile : TileRef{};
    if (streams) turn_ ^= 1;
  }

  void finish() {
    write_unwritten();
    if (backlog_ != nullptr) route_.kernels->streaming->drain(*backlog_);
    if (run_.schedule.scratch.carries > 0) {
      route_.kernels->finish_streaming(carries_, run_.schedule.scratch.carries);
    }
  }

 private:
  void stream(const TileRef& tile, const TileRef& next) {
    write_unwritten();  // it may share this tile's carries
    Streams streams{feed_for(tile, next), carries_ + tile.first_carry, backlog_};
    tile.program->streamer->run(run_.src + tile.src, run_.dst + tile.dst, streams);
  }

  [[nodiscard]] Feed feed_for(const TileRef& tile, const TileRef& next) const {
    static constexpr Index kNothing[Feed::kMargin] = {};
    if (next.program == nullptr || next.program->fetches.fresh.empty()) {
      return {run_.src + tile.src, kNothing, kNothing, 0, 0};
    }
    const FetchLists& lists = next.program->fetches;
    const std::byte* base = run_.src + next.src;
    const auto first = reinterpret_cast<std::uintptr_t>(base) + lists.fresh[0];
    const bool has_first_lines = next.src - tile.src == tile.program->fetches.run_bytes ||
                                 (first | lists.start_bits) % kLineBytes == 0;
    const std::vector<Index>& list = has_first_lines ? lists.continued : lists.fresh;
    const Index count = std::ssize(list) - Feed::kMargin;
    const Index per_line = Feed::kOne * kLineBytes * count / tile.program->bytes;
    return {base, list.data(), list.data() + count, std::max<Index>(per_line - Feed::kOne, 0), 0};
  }

  void write_unwritten() {
    if (unwritten_.program == nullptr) return;
    route_.kernels->finish(*start_pump({}, 1));
    unwritten_ = {};
  }

  Pump* start_pump(const TileRef& next, Index work) {
    if (!route_.prefetching) return nullptr;
    pump_ = {};
    if (next.program != nullptr) {
      pump_.reads = job_for(next.program->reads, work);
      pump_.read_base = run_.src + next.src;
      pump_.writes = job_for(next.program->writes, work);
      pump_.write_base = run_.dst + next.dst;
    }
    if (unwritten_.program != nullptr) {
      pump_.pieces = job_for(unwritten_.program->pieces, work);
      pump_.buffer = results_[turn_ ^ 1].data;
      pump_.dst = run_.dst + unwritten_.dst;
      pump_.carry = carries_ + unwritten_.first_carry;
    }
    return &pump_;
  }

  // Passes a filled buffer on: through the epilogue if there is one, to the destination or, if it
  // is to be streamed, to a results buffer.
  void empty(const Buffer& buffer, const TileRef& tile, bool streams, Pump* pump) {
    const TileProgram& program = *tile.program;
    const auto [src_width, dst_width] = route_.widths;
    const Index step = program.dst_step;
    for (const BufferRun& run : program.runs) {
      const Index chunk = pump != nullptr ? paced_count_ : run.count;
      for (Index at = 0; at < run.count; at += chunk) {
        const Index count = std::min(chunk, run.count - at);
        const std::byte* values = buffer.data + run.values + at * src_width;
        std::byte* to = run_.dst + tile.dst + run.dst + at * step;
        if (streams) {
          run_.epilogue->compute(values, count, to,
                                 results_[turn_].data + run.results + at * dst_width);
        } else if (run_.epilogue != nullptr) {
          run_.epilogue->store(values, count, to, step);
        } else if (step == dst_width) {
          route_.kernels->copy(to, values, count * dst_width);
        } else {
          for (Index i = 0; i < count; ++i) {
            std::memcpy(to + i * step, values + i * dst_width, dst_width);
          }
        }
        if (pump != nullptr) route_.kernels->advance(*pump, count * dst_width);
      }
    }
  }

  const ScheduleRun& run_;
  const Route& route_;  // its widths, kernels and prefetching hold for all sweeps
  const bool may_stream_;
  const Index paced_count_;
  Buffer values_;
  Buffer results_[2];
  int turn_ = 0;
  TileRef unwritten_;  // waits in the buffer whose turn it is not
  Backlog* backlog_ = nullptr;
  Carry* carries_ = nullptr;
  Pump pump_{};
};

}  // namespace

void work_on_tiles(const ScheduleRun& run, WorkShares& shares, int worker, std::byte* scratch) {
  Range claimed;
  const auto next_tile = [&] {
    TileRef tile;
    while (tile.program == nullptr) {
      if (claimed.empty() && (claimed = shares.claim(worker)).empty()) break;
      tile = locate_tile(run.schedule, claimed.begin++);
    }
    return tile;
  };

  TileRef tile = next_tile();
  if (tile.program == nullptr) return;
  TileWorker mover(run, scratch);
  while (tile.program != nullptr) {
    const TileRef next = next_tile();
    mover.move(tile, next);
    tile = next;
  }
  mover.finish();
}

}  // namespace reaxis::cpu
