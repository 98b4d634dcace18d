#include "cuda/planner/box.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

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
// A multiprocessor can move 6 bytes a cycle between memories, and serve one wavefront.
constexpr double kBytesPerCycle = 6;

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
    for (int a = 1; a < move.axes.size(); ++a) order_.push_back(a);
    // As unsigned numbers, broadcast axes come last.
    const auto key = [&](Index a) {
      return std::pair(static_cast<U64>(magnitude(stride(a)) - 1), -a);
    };
    std::sort(order_.begin(), order_.end(), [&](Index a, Index b) { return key(a) < key(b); });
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
    while ((starts & (ends->alignment - 1)) != 0) ++ends;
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
      const Index positions = bytes / std::min(bytes, run & -run);
      if (positions <= wanted) granule = positions;
    }
    const Index tiles = ceil_div(extent, round_down(wanted, granule));
    return round_up(ceil_div(extent, tiles), granule);
  }

  const Move& move_;
  Index unit_;
  bool is_source_;
  Dims order_{0};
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

double block_cost(Index vectors, Index shared_bytes) {
  return kBlockCost + kPassCost * ceil_div(vectors, Index{kLoadsInFlight} * kBlockThreads) +
         kSharedByteCost * shared_bytes;
}

// Shared memory's work hides behind the traffic, until it takes much of the time.
double rearranging_cost(Index wavefronts, double useful_bytes) {
  const double busy = kBytesPerCycle * wavefronts / useful_bytes;
  return busy * busy;
}

// Each byte is read and written, and a wavefront serves a line at most.
Index fewest_wavefronts(Index bytes) { return 2 * bytes / kLineBytes; }

std::vector<Dims> leading_boxes(const SideOf& side, Index tile_bytes, bool rounds_to_words) {
  std::vector<Dims> boxes;
  boxes.reserve(std::size(kRunBytes));
  for (const Index bytes : kRunBytes) {
    if (bytes > tile_bytes) break;
    const Dims box = side.leading_box(bytes, rounds_to_words);
    if (boxes.empty() || box != boxes.back()) boxes.push_back(box);
  }
  return boxes;
}

// The tile round a box of each side. To lay it out takes far longer than to bound its cost.
struct Prospect {
  const Dims* src_box;
  const Dims* dst_box;
  Index bytes;
  double useful_bytes = 0;
  double burst_cost = 0;
  double least_cost = 0;

  [[nodiscard]] Dims extents() const {
    Dims all = *src_box;
    for (int a = 0; a < all.size(); ++a) all[a] = std::max(all[a], (*dst_box)[a]);
    return all;
  }
};

class TileSearch {
 public:
  TileSearch(const Move& move, Units units, FunctionRef<double(const Candidate&)> consider)
      : move_(move), units_(units), consider_(consider) {}

  void run(Index tile_bytes) {
    const std::vector<Dims> src_boxes = leading_boxes(src_, tile_bytes, transposes_);
    const std::vector<Dims> dst_boxes =
        leading_boxes(dst_, tile_bytes * std::max<Index>(units_.dst / units_.src, 1), transposes_);
    // Most tiles are small, and a block's fixed work rules them out once a large one is known.
    std::vector<Prospect> large;
    std::vector<Prospect> small;
    for (auto* some : {&large, &small}) some->reserve(src_boxes.size() * dst_boxes.size());
    for (const Dims& src_box : src_boxes) {
      for (const Dims& dst_box : dst_boxes) {
        Index bytes = units_.src;
        for (int a = 0; a < src_box.size(); ++a) bytes *= std::max(src_box[a], dst_box[a]);
        if (bytes > tile_bytes + tile_bytes / 8) break;
        (2 * bytes >= tile_bytes ? large : small).push_back({&src_box, &dst_box, bytes});
      }
    }
    offer(large);
    offer(small);
  }

 private:
  // Of a block that moves `useful` of its tile's `bytes`, at best.
  [[nodiscard]] double least_block_cost(Index bytes, double useful) const {
    return block_cost(ceil_div(bytes, kVectorBytes), transposes_ ? 2 * bytes : bytes) / useful +
           rearranging_cost(transposes_ ? fewest_wavefronts(bytes) : 0, useful);
  }

  void bound(Prospect& prospect) const {
    prospect.least_cost = least_block_cost(prospect.bytes, static_cast<double>(prospect.bytes));
    if (prospect.least_cost >= limit_) return;
    const Dims extents = prospect.extents();
    double tiles = 1;
    for (int a = 0; a < extents.size(); ++a) {
      tiles *= static_cast<double>(ceil_div(move_.axes[a].extent, extents[a]));
    }
    prospect.useful_bytes = move_bytes_ / tiles;
    prospect.burst_cost = src_.burst_cost(extents) + dst_.burst_cost(extents);
    prospect.least_cost =
        prospect.burst_cost + least_block_cost(prospect.bytes, prospect.useful_bytes);
  }

  void offer(std::vector<Prospect>& prospects) {
    for (Prospect& prospect : prospects) bound(prospect);
    while (!prospects.empty()) {
      const Prospect next = *std::ranges::min_element(prospects, {}, &Prospect::least_cost);
      if (next.least_cost >= limit_) return;
      Candidate candidate{lay_out(src_, dst_, units_.src, next.extents()), next.useful_bytes,
                          next.burst_cost};
      const Box& box = candidate.box;
      const Index vectors = box.src.rows * ceil_div(box.src.run_units * units_.src, kVectorBytes);
      candidate.cost += block_cost(vectors, box.shared_bytes) / next.useful_bytes;
      if (box.shared_bytes <= kMaxSharedBytes &&
          candidate.cost_with(box.rearranges ? fewest_wavefronts(next.bytes) : 0) < limit_) {
        limit_ = consider_(candidate);
      }
      // Several pairs of boxes may make the same tile.
      std::erase_if(prospects, [&](const Prospect& other) {
        return other.least_cost >= limit_ ||
               (other.bytes == next.bytes && other.extents() == box.extents);
      });
    }
  }

  const Move& move_;
  Units units_;
  FunctionRef<double(const Candidate&)> consider_;
  SideOf src_{move_, units_.src, true};
  SideOf dst_{move_, units_.dst, false};
  bool transposes_ = src_.fastest() != dst_.fastest();
  double move_bytes_ = static_cast<double>(move_.element_count() * units_.src);
  double limit_ = std::numeric_limits<double>::infinity();
};

}  // namespace

double Candidate::cost_with(Index wavefronts) const {
  return cost + rearranging_cost(wavefronts, useful_bytes);
}

double Candidate::wavefronts_within(double limit) const {
  return std::sqrt(limit - cost) * useful_bytes / kBytesPerCycle;
}

void search_tiles(const Move& move, Units units, Index tile_bytes,
                  FunctionRef<double(const Candidate&)> consider) {
  TileSearch(move, units, consider).run(tile_bytes);
}

}  // namespace reaxis::cuda
