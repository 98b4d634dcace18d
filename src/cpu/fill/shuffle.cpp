// The narrow strategy for any small pattern: tiny matrices, reversed or strided channels, channels
// that are padded to a block. The pattern of one cell is worked out byte by byte, here, and the
// kernel repeats it along an axis.
#include <algorithm>
#include <numeric>

#include "core/fail.hpp"
#include "core/integer.hpp"
#include "cpu/fill/fill.hpp"

namespace reaxis::cpu {
namespace {

// These bound the tables and the time to plan them.
constexpr Index kMaxWholeAxesBytes = 128;
constexpr Index kMaxCellBytes = 1024;

constexpr Index kPadding = std::numeric_limits<Index>::min();

// For each byte of a cell's output, in order: its source, or `kPadding`.
std::vector<Offsets> bytes_of(const Axes& cell, Index width) {
  Axes axes = cell;
  axes.push_back({width, 1, 1});
  std::vector<Offsets> bytes = offsets_of(axes);
  Index inner = 1;
  for (int i = axes.size() - 1; i >= 0; inner *= axes[i--].extent) {
    if (axes[i].padding == 0) continue;
    for (Index at = 0; at < std::ssize(bytes); ++at) {
      if (at / inner % axes[i].extent >= axes[i].valid()) bytes[at].src = kPadding;
    }
  }
  return bytes;
}

// Where loads may lie: stretches of the cell's source whose gaps are too short to hide a page.
std::vector<Range> readable_stretches(const std::vector<Offsets>& bytes) {
  std::vector<Index> sources;
  sources.reserve(bytes.size());
  for (const Offsets& byte : bytes) {
    if (byte.src != kPadding) sources.push_back(byte.src);
  }
  std::sort(sources.begin(), sources.end());
  std::vector<Range> stretches;
  for (const Index source : sources) {
    if (stretches.empty() || source >= stretches.back().end + kLineBytes) {
      stretches.push_back({source, source});
    }
    stretches.back().end = source + 1;
  }
  return stretches;
}

struct Pattern {
  std::vector<Index> out_lanes;
  std::vector<std::vector<ShuffleTerm>> terms;
  Index terms_per_lane = 0;

  // Covers the sources of 16 output bytes with as few loads as can be.
  void add_lane(const Offsets* bytes, const std::vector<Range>& stretches) {
    std::vector<ShuffleTerm> lane;
    for (Index covered = kPadding + 1;;) {
      Index lowest = std::numeric_limits<Index>::max();
      for (int i = 0; i < kLaneBytes; ++i) {
        if (bytes[i].src >= covered) lowest = std::min(lowest, bytes[i].src);
      }
      if (lowest == std::numeric_limits<Index>::max()) break;
      const auto stretch = std::partition_point(stretches.begin(), stretches.end(),
                                                [&](Range range) { return range.end <= lowest; });
      ShuffleTerm term{std::min(lowest, stretch->end - kLaneBytes), {}};
      covered = term.src + kLaneBytes;
      for (int i = 0; i < kLaneBytes; ++i) {
        const bool here = bytes[i].src >= lowest && bytes[i].src < covered;
        term.picks[i] = here ? bytes[i].src - term.src : ShuffleTerm::kNoByte;
      }
      lane.push_back(term);
    }
    if (lane.empty()) return;
    terms_per_lane = std::max(terms_per_lane, std::ssize(lane));
    out_lanes.push_back(bytes[0].out);
    terms.push_back(std::move(lane));
  }
};

// `span` is the length of each contiguous part of the cell's output.
std::optional<Pattern> find_pattern(const Axes& cell, Index width, Index span) {
  if (span < kLaneBytes) return std::nullopt;
  const std::vector<Offsets> bytes = bytes_of(cell, width);
  const std::vector<Range> stretches = readable_stretches(bytes);
  for (const Range stretch : stretches) {
    if (stretch.size() < kLaneBytes) return std::nullopt;
  }
  Pattern pattern;
  for (Index begin = 0; begin < std::ssize(bytes); begin += span) {
    for (Index at = 0; at < span; at += kLaneBytes) {
      pattern.add_lane(&bytes[begin + std::min(at, span - kLaneBytes)], stretches);
    }
  }
  return pattern;
}

class ShuffleFill final : public Fill {
 public:
  ShuffleFill(Pattern pattern, const Axis& along, Index per_cell, std::vector<Offsets> batch,
              Index batch_size, Kernel<Shuffle> kernel)
      : Fill(Strategy::narrow,
             batch_size * ceil_div(along.valid(), per_cell) * std::ssize(pattern.out_lanes) *
                 kLaneBytes,
             std::move(batch)),
        out_lanes_(std::move(pattern.out_lanes)),
        kernel_(kernel) {
    for (std::vector<ShuffleTerm>& lane : pattern.terms) {
      // Repeating a term changes nothing.
      lane.resize(pattern.terms_per_lane, ShuffleTerm(lane.back()));
      terms_.insert(terms_.end(), lane.begin(), lane.end());
    }
    const Index last = along.valid() - per_cell;
    work_ = {.out_lanes = out_lanes_.data(),
             .terms = terms_.data(),
             .lanes = std::ssize(out_lanes_),
             .terms_per_lane = pattern.terms_per_lane,
             .cells = ceil_div(along.valid(), per_cell),
             .step = {per_cell * along.src_stride, per_cell * along.dst_stride},
             .last = {last * along.src_stride, last * along.dst_stride}};
  }

  void run(const std::byte* src, std::byte* out, Pump* pump) const override {
    kernel_(work_, batch(), src, out, pump);
  }

  [[nodiscard]] std::string describe() const override {
    return concat("byte shuffles, ", work_.terms_per_lane, " for each 16 bytes");
  }

 private:
  std::vector<Index> out_lanes_;
  std::vector<ShuffleTerm> terms_;
  Shuffle work_{};
  Kernel<Shuffle> kernel_;
};

// The axis outside `taken` along which the source moves least.
std::optional<int> nearest_in_source(const Axes& axes, AxisSet taken) {
  std::optional<int> nearest;
  for (int i = 0; i < axes.size(); ++i) {
    if ((taken & axis_bit(i)) != 0) continue;
    if (!nearest || magnitude(axes[i].src_stride) < magnitude(axes[*nearest].src_stride)) {
      nearest = i;
    }
  }
  return nearest;
}

// The cell is the `whole` axes and a few positions of `axis`.
std::unique_ptr<Fill> try_along(const FillBox& box, const Chain& whole, AxisSet taken, int axis,
                                const Kernels& kernels, Index max_terms) {
  const Axis& along = box.move.axes[axis];
  const Index whole_bytes = whole.length * box.width;
  const bool contiguous = along.dst_stride == whole_bytes;
  const Index most = std::min(along.valid(), kMaxCellBytes / whole_bytes);
  const Index filling_lanes = contiguous ? kLaneBytes / std::gcd(whole_bytes, kLaneBytes) : 1;

  for (Index wanted = filling_lanes; wanted <= 2 * kLaneBytes; wanted *= 2) {
    const Index per_cell = std::min(wanted, most);
    Axes cell{{per_cell, along.src_stride, along.dst_stride}};
    for (int i = whole.axes.size() - 1; i >= 0; --i) cell.push_back(box.move.axes[whole.axes[i]]);
    auto pattern = find_pattern(cell, box.width, whole_bytes * (contiguous ? per_cell : 1));
    if (pattern) {
      if (pattern->terms_per_lane > max_terms) return nullptr;
      const Kernel<Shuffle> kernel = kernels.shuffle(pattern->terms_per_lane);
      std::vector<Offsets> batch = batch_of(box.move, taken | axis_bit(axis));
      const Index batch_size = std::ssize(batch);
      return std::make_unique<ShuffleFill>(std::move(*pattern), along, per_cell, std::move(batch),
                                           batch_size, kernel);
    }
    if (per_cell == most) break;
  }
  return nullptr;
}

}  // namespace

std::unique_ptr<Fill> make_shuffle_fill(const FillBox& box, const Kernels& kernels,
                                        Index max_terms) {
  if (kernels.shuffle(1) == nullptr || box.width > kMaxWholeAxesBytes) return nullptr;
  const Axes& axes = box.move.axes;
  AxisSet taken = 0;
  Chain whole{&Axis::dst_stride};
  std::optional<int> next = whole.next(box, taken);
  // One axis at least must be left to repeat the cell along.
  while (next && whole.axes.size() + 1 < axes.size() &&
         whole.length * axes[*next].extent * box.width <= kMaxWholeAxesBytes) {
    whole.extend(box, taken);
    next = whole.next(box, taken);
  }
  if (next) {
    if (auto fill = try_along(box, whole, taken, *next, kernels, max_terms)) return fill;
  }
  const std::optional<int> nearest = nearest_in_source(axes, taken);
  if (!nearest || nearest == next) return nullptr;
  return try_along(box, whole, taken, *nearest, kernels, max_terms);
}

}  // namespace reaxis::cpu
