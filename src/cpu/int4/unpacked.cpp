#include "cpu/int4/unpacked.hpp"

#include <algorithm>
#include <numeric>

#include "core/fail.hpp"
#include "core/integer.hpp"
#include "pipeline/slabs.hpp"
#include "runtime/work_shares.hpp"

namespace reaxis::cpu {
namespace {

// Both unpacked copies of a tile stay in the second-level cache.
constexpr Index kTileElements = Index{1} << 16;

Places nearest_first(const Axes& axes, Index Axis::*stride) {
  Places places;
  for (int place = axes.size() - 1; place >= 0; --place) places.push_back(place);
  std::ranges::sort(places, {}, [&](int place) {
    const Index step = magnitude(axes[place].*stride);
    return std::pair(step == 0 ? INT64_MAX : step, -place);
  });
  return places;
}

std::vector<Index> tile_of(const Move& move) {
  const pipeline::Slabs slabs({move}, {.ample_size = kTileElements}, [](const auto& slab) {
    return slab.front().element_count() <= kTileElements;
  });
  std::vector<Index> tile(move.axes.size());
  for (int place = 0; place < move.axes.size(); ++place) tile[place] = slabs.extent(place);
  return tile;
}

// Cuts each move where its tiles along one axis would begin to differ.
std::vector<Move> split_evenly(const std::vector<Move>& moves, int place, Index size) {
  std::vector<Move> parts;
  for (const Move& move : moves) {
    const Axis& axis = move.axes[place];
    const Index full = round_down(axis.valid(), size);
    const Index mixed = std::min(round_up(axis.valid(), size), axis.extent);
    const Index empty = std::max(round_down(axis.extent, size), mixed);
    for (const Range part :
         {Range{0, full}, Range{full, mixed}, Range{mixed, empty}, Range{empty, axis.extent}}) {
      if (!part.empty()) parts.push_back(restrict_axis(move, place, part));
    }
  }
  return parts;
}

}  // namespace

// Also gives `tile` the strides of its unpacked form.
Unpacked::Runs Unpacked::lay_out(Axes& tile, Index Axis::*stride) {
  Runs runs;
  Index dense = 1;
  for (const int place : nearest_first(tile, stride)) {
    Axis& axis = tile[place];
    const Index count = stride == &Axis::src_stride ? axis.valid() : axis.extent;
    if (dense == 1 && count > 1) runs.step = axis.*stride;
    if (runs.starts.size() == 1 && axis.*stride == runs.step * runs.count && count > 0) {
      runs.count *= count;
    } else {
      const Index inner = std::ssize(runs.starts);
      runs.starts.resize(inner * count);
      for (Index i = inner; i < inner * count; ++i)
        runs.starts[i] = runs.starts[i - inner] + axis.*stride;
    }
    axis.*stride = dense;
    dense *= std::max<Index>(count, 1);
  }
  return runs;
}

Unpacked::Unpacked(const Move& move, const std::vector<Index>& tile, int threads)
    : move_(move), tile_(tile) {
  Move inner{0, 0, move.axes};
  for (int place = 0; place < move.axes.size(); ++place) {
    Axis& axis = inner.axes[place];
    tile_[place] = std::min(tile[place], axis.extent);
    tile_count_ *= axis.extent / tile_[place];
    axis.extent = tile_[place];
    axis.padding = std::min(axis.padding, axis.extent);
  }
  reads_ = lay_out(inner.axes, &Axis::src_stride);
  writes_ = lay_out(inner.axes, &Axis::dst_stride);
  tile_bytes_ = round_up(inner.element_count(), kLineBytes);

  const Job job{
      .move = simplify(inner), .src_width = 1, .dst_width = 1, .max_tile_bytes = kTileElements};
  inner_.emplace(job, choose(job, {isa_, caches(), {}, 2 * tile_bytes_}, 0), *isa_);
  worker_bytes_ = 2 * tile_bytes_ + inner_->scratch_bytes();
  workers_ =
      static_cast<int>(std::min<Index>(workers_for(move.element_count(), threads), tile_count_));
}

void Unpacked::run(const std::byte* src, std::byte* dst, std::byte* scratch) const {
  const Kernels& kernels = *isa_->kernels;
  const auto locate = [&](Index number) {
    Offsets at{move_.src_offset, move_.dst_offset};
    for (int place = move_.axes.size() - 1; place >= 0; --place) {
      const Axis& axis = move_.axes[place];
      const Index tiles = axis.extent / tile_[place];
      at.src += number % tiles * tile_[place] * axis.src_stride;
      at.out += number % tiles * tile_[place] * axis.dst_stride;
      number /= tiles;
    }
    return at;
  };
  parallel_for(tile_count_, workers_, 1, [&](Range numbers, int worker) {
    std::byte* const before = scratch + worker * worker_bytes_;
    std::byte* const after = before + tile_bytes_;
    const Offsets at = locate(numbers.begin);
    std::byte* bytes = before;
    for (const Index start : reads_.starts) {
      kernels.unpack(src, {at.src + start, reads_.step, reads_.count}, bytes);
      bytes += reads_.count;
    }
    inner_->run({0, inner_->tile_count()}, {before, after, nullptr}, after + tile_bytes_);
    bytes = after;
    for (const Index start : writes_.starts) {
      kernels.pack(bytes, dst, {at.out + start, writes_.step, writes_.count});
      bytes += writes_.count;
    }
  });
}

PlanInfo Unpacked::info() const {
  PlanInfo info;
  info.strategy = strategy_of({move_, 1, 1});
  info.kernel = concat(inner_->info().kernel, ", on unpacked 4-bit elements");
  info.move = move_;
  info.tile = tile_;
  info.tile_order.resize(tile_.size());
  std::iota(info.tile_order.begin(), info.tile_order.end(), 0);
  info.tile_count = tile_count_;
  info.workers = workers_;
  return info;
}

void unpack_in_tiles(const Move& move, const PlanOptions& options, std::vector<Unpacked>& parts) {
  const std::vector<Index> tile = tile_of(move);
  std::vector<Move> even(1, move);
  for (int place = 0; place < move.axes.size(); ++place)
    even = split_evenly(even, place, tile[place]);
  for (const Move& part : even) parts.emplace_back(part, tile, options.threads);
}

}  // namespace reaxis::cpu
