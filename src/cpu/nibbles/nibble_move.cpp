#include "cpu/nibbles/nibble_move.hpp"

#include <algorithm>

#include "core/host_buffer.hpp"
#include "core/integer.hpp"

namespace reaxis::cpu {
namespace {

constexpr Index kLineElements = 2 * kLineBytes;
// A stretch of a row: long enough to hide its set-up, short enough to share among threads.
constexpr Index kRowTileElements = Index{1} << 16;

// The destination's fastest axis, which is the last, unless another is faster in the source.
int fastest_in_source(const Axes& axes) {
  int fastest = -1;
  for (int i = axes.size() - 1; i >= 0; --i) {
    if (axes[i].valid() < 2 || axes[i].src_stride == 0) continue;
    if (fastest < 0 || magnitude(axes[i].src_stride) < magnitude(axes[fastest].src_stride)) {
      fastest = i;
    }
  }
  return fastest < 0 ? axes.size() - 1 : fastest;
}

bool contains(const std::vector<int>& places, int place) {
  return std::find(places.begin(), places.end(), place) != places.end();
}

// Tile `index` of a grid that begins `shift` positions before the axis does.
Range tile_range(Index index, Index tile, Index extent, Index shift) {
  return {std::max(index * tile - shift, Index{0}), std::min((index + 1) * tile - shift, extent)};
}

}  // namespace

void NibbleMove::Group::add(const Move& move, int place) {
  axes.push_back(move.axes[place]);
  places.push_back(place);
  extent *= axes.back().extent;
}

void NibbleMove::Group::offsets(Index first, Index count, Index* src_offsets,
                                Index* dst_offsets) const {
  const Axis fastest = axes.empty() ? Axis(1, 0, 0) : axes[0];
  for (Index done = 0; done < count;) {
    Index src = 0;
    Index dst = 0;
    bool padded = false;
    Index rest = (first + done) / fastest.extent;
    for (std::size_t i = 1; i < axes.size(); rest /= axes[i++].extent) {
      const Index position = rest % axes[i].extent;
      padded |= position >= axes[i].valid();
      src += position * axes[i].src_stride;
      dst += position * axes[i].dst_stride;
    }
    for (Index i = (first + done) % fastest.extent; i < fastest.extent && done < count; ++i) {
      src_offsets[done] = padded || i >= fastest.valid() ? kNoSource : src + i * fastest.src_stride;
      dst_offsets[done++] = dst + i * fastest.dst_stride;
    }
  }
}

NibbleMove::NibbleMove(const Move& move, const NibbleKernels& kernels, bool streaming)
    : move_(move), kernels_(&kernels), streaming_(streaming) {
  if (move_.axes.empty()) move_.axes.push_back({1, 1, 1});
  const int last = move_.axes.size() - 1;
  const int src_fastest = fastest_in_source(move_.axes);
  transposes_ = src_fastest != last;
  along_dst_.add(move_, last);
  if (transposes_) {
    group_for_transpose(src_fastest);
  } else {
    group_for_rows();
  }
  for (int place = last; place >= 0; --place) {
    if (!contains(along_src_.places, place) && !contains(along_dst_.places, place)) {
      outer_.add(move_, place);
    }
  }
  streaming_ = streaming && transposes_;
  matrices_ = outer_.extent;
  src_tiles_ = ceil_div(along_src_.extent, along_src_.tile);
  // Room to shift the grid onto the destination's cache lines.
  const bool shifts = streaming_ && along_dst_.extent > along_dst_.tile;
  dst_tiles_ = ceil_div(along_dst_.extent + (shifts ? kLineElements - 1 : 0), along_dst_.tile);
}

// The shorter side takes the next axis that continues it, until both are a tile long.
void NibbleMove::group_for_transpose(int src_fastest) {
  along_src_.add(move_, src_fastest);
  along_src_.tile = along_dst_.tile = kNibbleTileSide;
  const auto extend = [this](Group& group, Index Axis::*stride) {
    const bool in_source = &group == &along_src_;
    // A source row has its padding at the end only.
    if (group.extent >= kNibbleTileSide || (in_source && group.axes.back().padding > 0)) {
      return false;
    }
    for (int place = 0; place < move_.axes.size(); ++place) {
      if (contains(along_src_.places, place) || contains(along_dst_.places, place)) continue;
      if (move_.axes[place].*stride != group.extent * group.axes[0].*stride) continue;
      group.add(move_, place);
      return true;
    }
    return false;
  };
  while ((along_src_.extent < along_dst_.extent && extend(along_src_, &Axis::src_stride)) ||
         extend(along_dst_, &Axis::dst_stride) || extend(along_src_, &Axis::src_stride)) {
  }
}

// Here `along_src_` numbers the rows.
void NibbleMove::group_for_rows() {
  for (int place = move_.axes.size() - 2; place >= 0; --place) along_src_.add(move_, place);
  along_dst_.tile = kRowTileElements;
  along_src_.tile = std::clamp<Index>(kRowTileElements / along_dst_.extent, 1, kNibbleTileSide);
}

void NibbleMove::run_tile(Index tile, const std::byte* src, std::byte* dst,
                          std::byte* scratch) const {
  Index src_base = 0;
  Index dst_base = 0;
  outer_.offsets(tile / dst_tiles_ / src_tiles_, 1, &src_base, &dst_base);
  const bool matrix_is_padding = src_base == kNoSource;
  src_base = matrix_is_padding ? 0 : src_base + move_.src_offset;
  dst_base += move_.dst_offset;

  const bool shifts = streaming_ && along_dst_.extent > along_dst_.tile;
  const auto first_element = 2 * reinterpret_cast<std::uintptr_t>(dst) + dst_base;
  const Index shift = shifts ? static_cast<Index>(first_element % kLineElements) : 0;
  const Range ys = tile_range(tile % dst_tiles_, along_dst_.tile, along_dst_.extent, shift);
  const Range xs =
      tile_range(tile / dst_tiles_ % src_tiles_, along_src_.tile, along_src_.extent, 0);
  if (ys.empty()) return;

  const Axis& fastest = along_dst_.axes[0];
  Index x_sources[kNibbleTileSide];
  Index dst_rows[kNibbleTileSide];
  along_src_.offsets(xs.begin, xs.size(), x_sources, dst_rows);
  for (Index x = 0; x < xs.size(); ++x) dst_rows[x] += dst_base + ys.begin * fastest.dst_stride;

  if (!transposes_) {
    const Index valid = std::clamp(fastest.valid() - ys.begin, Index{0}, ys.size());
    for (Index x = 0; x < xs.size(); ++x) {
      const bool padded = x_sources[x] == kNoSource;
      const Index from = padded ? 0 : src_base + x_sources[x] + ys.begin * fastest.src_stride;
      kernels_->copy_row({from, dst_rows[x], fastest.src_stride, fastest.dst_stride,
                          padded ? 0 : valid, ys.size()},
                         src, dst);
    }
    return;
  }

  const Index valid_xs =
      matrix_is_padding ? 0 : std::find(x_sources, x_sources + xs.size(), kNoSource) - x_sources;
  const Index src_step = along_src_.axes[0].src_stride;
  Index src_rows[kNibbleTileSide];
  Index y_destinations[kNibbleTileSide];
  along_dst_.offsets(ys.begin, ys.size(), src_rows, y_destinations);
  for (Index y = 0; y < ys.size(); ++y) {
    if (src_rows[y] != kNoSource) src_rows[y] += src_base + xs.begin * src_step;
  }
  kernels_->transpose_tile(
      {src_rows, dst_rows, static_cast<int>(ys.size()), static_cast<int>(xs.size()),
       static_cast<int>(valid_xs), src_step, fastest.dst_stride, streaming_},
      src, dst, scratch);
}

PlanInfo NibbleMove::info() const {
  PlanInfo info;
  info.strategy = transposes_ ? Strategy::tiles : Strategy::rows;
  info.move = move_;
  info.tile.resize(move_.axes.size());
  for (const Group* group : {&outer_, &along_src_, &along_dst_}) {
    Index room = group->tile;
    for (const int place : group->places) {
      info.tile[place] = std::min(room, move_.axes[place].extent);
      room = std::max(room / move_.axes[place].extent, Index{1});
    }
    info.tile_order.insert(info.tile_order.end(), group->places.rbegin(), group->places.rend());
  }
  info.tile_count = tile_count();
  info.streaming = streaming_;
  return info;
}

}  // namespace reaxis::cpu
