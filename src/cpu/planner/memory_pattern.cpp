#include "cpu/planner/memory_pattern.hpp"

#include <algorithm>

#include "core/integer.hpp"

namespace reaxis::cpu {
namespace {

// The processor's own prefetcher follows streams of this length, one in each page.
constexpr Index kMinStreamBytes = 2048;
constexpr Index kStreamSpacing = 4096;
// Lines this far apart share one set of the first-level cache, which has at most this many ways.
constexpr Index kCollidingBytes = 4096;
constexpr Index kWays = 12;

}  // namespace

Index chain_bytes(const Tiling& t, const Places& chain, Index width) {
  Index bytes = t.count(t.cell) * width;
  for (const int place : chain) bytes *= t.move.axes[place].extent;
  return bytes;
}

bool has_aligned_runs(const Tiling& t) {
  Index steps = 0;
  for (int place = 0; place < t.move.axes.size(); ++place) {
    if (!contains(t.rows, place) && !contains(t.cell, place))
      steps |= t.move.axes[place].dst_stride;
  }
  return steps % kLineBytes == 0;
}

Offsets pitches_of(const Tiling& t) {
  return {t.rows.empty() ? 1 : t.move.axes[t.rows[0]].src_stride,
          t.columns.empty() ? 1 : t.move.axes[t.columns[0]].dst_stride};
}

bool both_sides_collide(const Tiling& t) {
  return (pitches_of(t).src | pitches_of(t).out) % kCollidingBytes == 0;
}

bool stores_collide(const Tiling& t, Index cell) {
  const Index columns = std::min(t.count(t.columns), kLineBytes / cell);
  const Index beyond = magnitude(pitches_of(t).out) % kCollidingBytes;
  const Index sets = 1 + std::min(beyond, kCollidingBytes - beyond) * columns / kLineBytes;
  // Each store may straddle two lines.
  return columns > kWays && 2 * columns > kWays * sets;
}

bool reads_few_streams(const Tiling& t, Index width) {
  Index streams = 1;
  Index run = width;
  for (const Places* list : {&t.cell, &t.rows, &t.columns, &t.batch}) {
    for (const int place : *list) {
      const Axis& axis = t.move.axes[place];
      if (axis.src_stride == run) {
        run *= axis.valid();
      } else if (magnitude(axis.src_stride) >= kStreamSpacing) {
        streams *= t.tile[place];
      } else if (t.tile[place] > 1 && axis.src_stride != 0) {
        return false;
      }
    }
  }
  return streams <= kMostStreams && run >= kMinStreamBytes;
}

}  // namespace reaxis::cpu
