#include "cuda/planner/box.hpp"

#include <algorithm>
#include <numeric>

#include "core/integer.hpp"
#include "cuda/device/staged.hpp"

namespace reaxis::cuda {
namespace {

// The costs below are estimates from the H100's published sizes and rates, in bytes of traffic.
constexpr Index kSectorBytes = 32;
constexpr Index kLineBytes = 128;
// Starting a block, and finding its tile.
constexpr double kBlockCost = 512;
// A block's threads wait for their loads after four each, however few have any left.
constexpr double kPassCost = 512;
// The index arithmetic for a byte of shared memory, useful or not.
constexpr double kSharedByteCost = 0.05;

// What a burst costs on top of its bytes, by where it may start. Two blocks touch a line or a
// sector that is cut, and a vector that is cut is written in pieces.
struct BurstEnds {
  Index alignment;
  double read;
  double written;
};
constexpr BurstEnds kBurstEnds[] = {{kLineBytes, 32, 40},
                                    {kLineBytes / 2, 40, 50},
                                    {kSectorBytes, 56, 70},
                                    {kVectorBytes, 64, 100},
                                    {1, 72, 200}};

// The run lengths that are tried for each side. The first makes sure that some tile always fits.
constexpr Index kRunBytes[] = {1,   16,  32,   48,   64,   96,   128,  192,  256,   384,
                               512, 768, 1024, 1536, 2048, 4096, 6144, 8192, 12288, 16384};

// From these lengths on, a row of small elements is rounded up to whole words, so that they can be
// moved four bytes at a time. That ends the run, which costs writes more than it does reads.
constexpr Index kMinRoundedSourceBytes = 13;
constexpr Index kMinRoundedDestinationBytes = 96;

class SideOf {
 public:
  SideOf(const Move& move, Index unit, bool is_source)
      : move_(move), unit_(unit), is_source_(is_source) {
    for (int a = move.axes.size() - 1; a >= 0; --a) order_.push_back(a);
    // As unsigned numbers, broadcast axes come last.
    std::stable_sort(order_.begin(), order_.end(), [&](Index a, Index b) {
      return static_cast<U64>(magnitude(stride(a)) - 1) <
             static_cast<U64>(magnitude(stride(b)) - 1);
    });
  }

  [[nodiscard]] Index fastest() const { return order_[0]; }

  // The fastest axes, up to a run of about `bytes`.
  [[nodiscard]] Dims leading_box(Index bytes, bool rounds_to_words) const {
    Dims extents = Dims::filled(move_.axes.size(), 1);
    Index run = unit_;
    for (const Index a : order_) {
      const Index extent = move_.axes[a].extent;
      const Index wanted = bytes / run;
      if (wanted < extent) {
        extents[a] = even_cut(extent, std::max<Index>(wanted, 1), run);
        break;
      }
      extents[a] = extent;
      run *= extent;
    }
    const Index shortest = is_source_ ? kMinRoundedSourceBytes : kMinRoundedDestinationBytes;
    Index& first = extents[fastest()];
    if (rounds_to_words && unit_ < 4 && stride(fastest()) == unit_ && first * unit_ >= shortest) {
      first = round_up(first, 4 / unit_);
    }
    return extents;
  }

  // What the ends of the tile's contiguous bursts cost, per byte.
  [[nodiscard]] double burst_cost(const Dims& extents) const {
    Index bytes = unit_;
    double filled = 1;
    bool is_cut = false;
    for (const Index a : order_) {
      if (stride(a) != bytes || extents[a] == 1 || is_cut) break;
      const Index length = std::max<Index>(used(a), 1);
      is_cut = extents[a] < length;
      if (is_cut) filled = static_cast<double>(length) / round_up(length, extents[a]);
      bytes *= std::min(extents[a], length);
    }
    Index starts = is_cut ? bytes : 0;
    for (const Index a : order_) {
      if (magnitude(stride(a)) >= bytes && stride(a) % kSectorBytes != 0) starts |= stride(a);
    }
    const auto* ends = std::begin(kBurstEnds);
    while (starts % ends->alignment != 0) ++ends;
    return (is_source_ ? ends->read : ends->written) / (filled * bytes);
  }

  [[nodiscard]] BoxSide rows_and_runs(const Dims& extents, int max_run_axes) const {
    BoxSide side;
    bool run_goes_on = true;
    for (const Index a : order_) {
      if (extents[a] == 1) {
        run_goes_on = false;
        continue;
      }
      if (run_goes_on && side.run_axes.size() < max_run_axes &&
          stride(a) == side.run_units * unit_) {
        side.run_axes.push_back(a);
        side.run_units *= extents[a];
        run_goes_on = extents[a] == used(a) && used(a) == move_.axes[a].extent;
      } else {
        run_goes_on = false;
        side.row_axes.push_back(a);
        side.rows *= extents[a];
      }
    }
    return side;
  }

 private:
  [[nodiscard]] Index stride(Index a) const {
    return is_source_ ? move_.axes[a].src_stride : move_.axes[a].dst_stride;
  }
  [[nodiscard]] Index used(Index a) const {
    return is_source_ ? move_.axes[a].valid() : move_.axes[a].extent;
  }

  // At most `wanted` positions, with little left over, in whole sectors or vectors if possible.
  static Index even_cut(Index extent, Index wanted, Index run) {
    Index granule = 1;
    for (const Index bytes : {Index{kVectorBytes}, kSectorBytes}) {
      const Index positions = bytes / std::gcd(bytes, run);
      if (positions <= wanted) granule = positions;
    }
    const Index tiles = ceil_div(extent, round_down(wanted, granule));
    return round_up(ceil_div(extent, tiles), granule);
  }

  const Move& move_;
  Index unit_;
  bool is_source_;
  Dims order_;
};

// Returns the buffer's size. Rows of whole lines get one more vector, which spreads a column over
// the banks; other rows are spread already, and padding would make neighbouring rows collide.
Index place_rows(BoxSide& side, const Dims& extents, Index unit) {
  side.shared_strides = Dims::filled(extents.size(), 0);
  Index size = unit;
  for (const Index a : side.run_axes) {
    side.shared_strides[a] = size;
    size *= extents[a];
  }
  size = round_up(size, kVectorBytes);
  if (size % kLineBytes == 0 && side.rows > 1) size += kVectorBytes;
  for (const Index a : side.row_axes) {
    side.shared_strides[a] = size;
    size *= extents[a];
  }
  return size;
}

// One buffer in the source's order, padded so that rows which are neighbours in the destination
// follow each other in the banks too.
void share_rows(Box& box, Index unit) {
  const Index pitch = round_up(box.src.run_units * unit, kVectorBytes);
  Dims wanted = Dims::filled(box.extents.size(), -1);
  Index size = pitch;
  for (const Index a : box.dst.row_axes) {
    if (size == pitch || size < kLineBytes) wanted[a] = size;
    size *= box.extents[a];
  }
  Dims& strides = box.src.shared_strides = Dims::filled(box.extents.size(), 0);
  size = pitch;
  for (const Index a : box.src.row_axes) {
    while (wanted[a] > 0 && size >= kLineBytes && (size - wanted[a]) % kLineBytes != 0) {
      size += kVectorBytes;
    }
    strides[a] = size;
    size *= box.extents[a];
  }
  box.dst.shared_strides = strides;
  box.shared_bytes = size;
}

Box lay_out(const SideOf& src, const SideOf& dst, Index unit, const Dims& extents) {
  Box box{extents, src.rows_and_runs(extents, 1), dst.rows_and_runs(extents, 1)};
  const Index run_bytes = box.src.run_units * unit;
  box.rearranges = box.src.run_axes != box.dst.run_axes || box.src.run_axes.empty() ||
                   (run_bytes % kVectorBytes != 0 && run_bytes < kLineBytes);
  if (box.rearranges) {
    box.src = src.rows_and_runs(extents, kMaxRank);
    box.dst = dst.rows_and_runs(extents, kMaxRank);
    box.dst.shared_offset = place_rows(box.src, extents, unit);
    box.shared_bytes = box.dst.shared_offset + place_rows(box.dst, extents, unit);
  } else {
    share_rows(box, unit);
  }
  for (BoxSide* side : {&box.src, &box.dst}) {
    side->table_offset = box.shared_bytes;
    box.shared_bytes += side->rows * Index{sizeof(Row)};
  }
  return box;
}

double block_cost(const Box& box, Index unit) {
  const Index vectors = box.src.rows * ceil_div(box.src.run_units * unit, kVectorBytes);
  return kBlockCost + kPassCost * ceil_div(vectors, Index{kLoadsInFlight} * kBlockThreads) +
         kSharedByteCost * box.shared_bytes;
}

std::vector<Dims> leading_boxes(const SideOf& side, Index tile_bytes, bool rounds_to_words) {
  std::vector<Dims> boxes;
  for (const Index bytes : kRunBytes) {
    if (bytes > tile_bytes) break;
    const Dims box = side.leading_box(bytes, rounds_to_words);
    if (boxes.empty() || box != boxes.back()) boxes.push_back(box);
  }
  return boxes;
}

}  // namespace

Box lay_out(const Move& move, Units units, const Dims& extents) {
  return lay_out({move, units.src, true}, {move, units.dst, false}, units.src, extents);
}

std::vector<Candidate> candidate_tiles(const Move& move, Units units, Index tile_bytes) {
  const SideOf src(move, units.src, true);
  const SideOf dst(move, units.dst, false);
  const bool transposes = src.fastest() != dst.fastest();
  const auto move_bytes = static_cast<double>(move.element_count() * units.src);
  const std::vector<Dims> dst_boxes =
      leading_boxes(dst, tile_bytes * std::max<Index>(units.dst / units.src, 1), transposes);

  std::vector<Candidate> candidates;
  for (const Dims& src_box : leading_boxes(src, tile_bytes, transposes)) {
    for (const Dims& dst_box : dst_boxes) {
      Dims extents = src_box;
      Index bytes = units.src;
      double tiles = 1;
      for (int a = 0; a < extents.size(); ++a) {
        extents[a] = std::max(extents[a], dst_box[a]);
        bytes *= extents[a];
        tiles *= static_cast<double>(ceil_div(move.axes[a].extent, extents[a]));
      }
      if (bytes > tile_bytes + tile_bytes / 8) break;
      const Box box = lay_out(src, dst, units.src, extents);
      if (box.shared_bytes > kMaxSharedBytes) continue;
      const double useful = move_bytes / tiles;
      candidates.push_back({extents, useful,
                            src.burst_cost(extents) + dst.burst_cost(extents) +
                                block_cost(box, units.src) / useful});
    }
  }
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const Candidate& a, const Candidate& b) { return a.cost < b.cost; });
  const auto same = [](const Candidate& a, const Candidate& b) { return a.extents == b.extents; };
  candidates.erase(std::unique(candidates.begin(), candidates.end(), same), candidates.end());
  return candidates;
}

}  // namespace reaxis::cuda
