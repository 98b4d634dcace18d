// A tile's elements are dealt to a warp's lanes by colouring the edges of a graph between source
// banks and destination banks, so that no two lanes meet in a bank. 1- and 2-byte elements move in
// cells of whole 4-byte words where the shape allows, whose bytes are permuted in registers.
#include "cuda/planner/pattern.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/integer.hpp"
#include "cuda/planner/banks.hpp"

namespace reaxis::cuda {
namespace {

constexpr Index kBankBytes = 4;
constexpr Index kMaxItems = Index{kMaxPatternSteps} * kWarpSize;

using Offsets = Pattern::Offsets;

Offsets pair_of(Index from, Index to) { return static_cast<Offsets>(from | to << 16); }
Index from_of(Offsets offsets) { return offsets & 0xffff; }
Index to_of(Offsets offsets) { return offsets >> 16; }

// The offsets of `counts` positions along each axis, `spacing` units apart.
std::vector<Offsets> grid_of(const Box& box, const Dims& counts, const Dims& spacing) {
  std::vector<Offsets> grid{0};
  for (int a = counts.size() - 1; a >= 0; --a) {
    if (counts[a] == 1) continue;
    const Offsets step =
        pair_of(box.src.shared_strides[a] * spacing[a], box.dst.shared_strides[a] * spacing[a]);
    const std::size_t size = grid.size();
    grid.resize(size * counts[a]);
    for (std::size_t i = size; i < grid.size(); ++i) grid[i] = grid[i - size] + step;
  }
  return grid;
}

// Whether copies of `counts` positions, `spacing` units apart, lie whole words from each other.
bool keeps_words(const Box& box, const Dims& counts, const Dims& spacing) {
  Index steps = 0;
  for (int a = 0; a < counts.size(); ++a) {
    const Index span = counts[a] * spacing[a];
    if (span == box.extents[a]) continue;
    steps |= span * box.src.shared_strides[a] | span * box.dst.shared_strides[a];
  }
  return steps % kBankBytes == 0;
}

// Grows `cell` along a side's run until it covers whole words there.
void cover_words(const Box& box, const BoxSide& side, Index unit, Dims& cell) {
  Index bytes = unit;
  for (const Index a : side.run_axes) {
    const Index needed = kBankBytes / std::gcd(kBankBytes, bytes);
    const Index taken = box.extents[a] % needed == 0 ? needed : box.extents[a];
    cell[a] = std::lcm(cell[a], taken);
    bytes *= taken;
  }
}

// Where `value` is in `known`, to which it is added if it is new.
U32 place_among(std::vector<Index>& known, Index value) {
  const auto place = std::find(known.begin(), known.end(), value) - known.begin();
  if (place == std::ssize(known)) known.push_back(value);
  return static_cast<U32>(place);
}

// Describes the cell if it consists of a few whole words on both sides.
bool describe_cell(const Box& box, Index unit, const Dims& cell, Pattern& pattern) {
  const Index bytes = element_count(cell) * unit;
  const Dims adjacent = Dims::filled(cell.size(), 1);
  if (bytes > kMaxCellWords * kBankBytes || !keeps_words(box, cell, adjacent)) return false;
  std::vector<Index> sources;
  std::vector<Index> results;
  U32 selectors[kMaxCellWords][3] = {};
  for (const Offsets element : grid_of(box, cell, adjacent)) {
    for (Index i = 0; i < unit; ++i) {
      const Index from = from_of(element) + i;
      const Index to = to_of(element) + i;
      const U32 source = place_among(sources, round_down(from, kBankBytes));
      const U32 result = place_among(results, round_down(to, kBankBytes));
      if (std::max(source, result) >= bytes / kBankBytes) return false;
      const Index nibble = 4 * (to % kBankBytes);
      selectors[result][source / 2] |= (source % 2 * kBankBytes + from % kBankBytes) << nibble;
      selectors[result][2] |= (source / 2 * kBankBytes + to % kBankBytes) << nibble;
    }
  }
  pattern.item_bytes = kBankBytes;
  pattern.cell_words = static_cast<U32>(sources.size());
  for (U32 i = 0; i < pattern.cell_words; ++i) {
    pattern.cell_offsets[i] = pair_of(sources[i], results[i]);
    std::copy_n(selectors[i], 3, pattern.cell_selectors[i]);
  }
  return true;
}

// Chooses what a thread moves at a time, and returns its extents.
Dims choose_item(const Box& box, Index unit, Pattern& pattern) {
  Dims word = Dims::filled(box.extents.size(), 1);
  pattern.item_bytes = static_cast<U32>(unit);
  if (box.src.run_axes.empty() || box.dst.run_axes.empty()) return word;
  if (const Index a = box.src.run_axes[0]; a == box.dst.run_axes[0]) {
    pattern.item_bytes = static_cast<U32>(widest_word(box.extents[a] * unit));
    word[a] = pattern.item_bytes / unit;
  }
  if (pattern.item_bytes >= kBankBytes) return word;
  Dims cell = word;
  cover_words(box, box.src, unit, cell);
  cover_words(box, box.dst, unit, cell);
  return describe_cell(box, unit, cell, pattern) ? cell : word;
}

// Parts of `items` that lead along one side, of up to 1, 2, 4... items each.
std::vector<Dims> leading_parts(const BoxSide& side, const Dims& items) {
  std::vector<Dims> parts;
  for (Index size = 1; size <= kMaxItems; size *= 2) {
    Dims part = Dims::filled(items.size(), 1);
    Index room = size;
    for (const Dims* axes : {&side.run_axes, &side.row_axes}) {
      for (const Index a : *axes) {
        part[a] = std::min(room, items[a]);
        while (items[a] % part[a] != 0) --part[a];
        room /= part[a];
      }
    }
    if (parts.empty() || part != parts.back()) parts.push_back(part);
  }
  return parts;
}

// Wide words take several banks each, so a warp's access is served in waves of fewer lanes.
class Waves {
 public:
  explicit Waves(Index item_bytes)
      : bank_bytes_(std::max(item_bytes, kBankBytes)), lanes_(kBanks * kBankBytes / bank_bytes_) {}

  [[nodiscard]] Index lanes() const { return lanes_; }
  [[nodiscard]] Index steps_for(Index waves) const { return ceil_div(waves * lanes_, kWarpSize); }

  [[nodiscard]] BankPair banks_of(Offsets item) const {
    const int shift = __builtin_ctzll(bank_bytes_);
    return {static_cast<int>(from_of(item) >> shift & (lanes_ - 1)),
            static_cast<int>(to_of(item) >> shift & (lanes_ - 1))};
  }

  // The busiest bank decides.
  [[nodiscard]] Index needed_for(const std::vector<Offsets>& items) const {
    std::array<Index, 2 * kBanks> load{};
    for (const Offsets item : items) {
      const BankPair banks = banks_of(item);
      ++load[banks.from];
      ++load[kBanks + banks.to];
    }
    return *std::max_element(load.begin(), load.end());
  }

 private:
  Index bank_bytes_;
  Index lanes_;
};

// The part whose copies take the fewest waves; among equals, one that gives each warp one step.
std::optional<Dims> choose_part(const Box& box, const Dims& item, const Dims& items,
                                const Waves& waves) {
  const Index total = element_count(items);
  const std::pair<Index, Index> ideal{ceil_div(total, waves.lanes()), 0};
  const std::vector<Dims> dst_parts = leading_parts(box.dst, items);
  std::optional<Dims> best;
  std::pair<Index, Index> best_cost;
  for (const Dims& src_part : leading_parts(box.src, items)) {
    for (const Dims& dst_part : dst_parts) {
      Dims part = src_part;
      Index size = 1;
      for (int a = 0; a < part.size(); ++a) size *= part[a] = std::max(part[a], dst_part[a]);
      if (size > kMaxItems || total / size > kMaxPatternShifts) continue;
      const Index count = waves.needed_for(grid_of(box, part, item));
      const Index steps = waves.steps_for(count);
      // A shift by part of a word moves some lanes into their neighbours' banks.
      const Index turns = keeps_words(box, part, item) ? count : 2 * count;
      const std::pair cost{turns * (total / size), magnitude(steps - kBlockThreads / kWarpSize)};
      if (steps > kMaxPatternSteps || (best && cost >= best_cost)) continue;
      if (cost == ideal) return part;
      best = part;
      best_cost = cost;
    }
  }
  return best;
}

// Returns the number of waves.
Index fill_lanes(const std::vector<Offsets>& items, const Waves& waves, Offsets corner,
                 Pattern& pattern) {
  std::vector<BankPair> banks;
  banks.reserve(items.size());
  for (const Offsets item : items) banks.push_back(waves.banks_of(item));
  const Index count = waves.needed_for(items);
  const std::vector<int> wave_of = deal_to_waves(banks, static_cast<int>(count));
  pattern.steps = static_cast<U32>(waves.steps_for(count));
  std::fill(std::begin(pattern.lanes), std::end(pattern.lanes), Pattern::kIdle);
  for (std::size_t i = 0; i < items.size(); ++i) {
    pattern.lanes[wave_of[i] * waves.lanes() + banks[i].from] = corner + items[i];
  }
  return count;
}

}  // namespace

std::optional<PlannedPattern> plan_pattern(const Box& box, Index unit) {
  PlannedPattern planned{};
  if (!box.rearranges) return planned;
  Pattern& pattern = planned.pattern;
  const Dims item = choose_item(box, unit, pattern);
  Dims items = item;
  for (int a = 0; a < items.size(); ++a) items[a] = box.extents[a] / item[a];
  const Waves waves(pattern.item_bytes);
  const std::optional<Dims> part = choose_part(box, item, items, waves);
  if (!part) return std::nullopt;

  Dims copies = items;
  Dims spacing = items;
  for (int a = 0; a < items.size(); ++a) {
    copies[a] = items[a] / (*part)[a];
    spacing[a] = item[a] * (*part)[a];
  }
  const std::vector<Offsets> shifts = grid_of(box, copies, spacing);
  pattern.shift_count = static_cast<U32>(shifts.size());
  std::copy(shifts.begin(), shifts.end(), pattern.shifts);
  const Index count =
      fill_lanes(grid_of(box, *part, item), waves, pair_of(0, box.dst.shared_offset), pattern);
  planned.wavefronts = 2 * count * pattern.shift_count * std::max(pattern.cell_words, 1U);
  return planned;
}

}  // namespace reaxis::cuda
