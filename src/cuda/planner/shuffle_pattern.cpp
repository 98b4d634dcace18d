// A tile's elements are dealt to a warp's lanes by colouring the edges of a graph between source
// banks and destination banks, so that no two lanes meet in a bank. 1- and 2-byte elements move in
// cells of whole 4-byte words where the shape allows, whose bytes are permuted in registers.
#include "cuda/planner/shuffle_pattern.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "core/integer.hpp"
#include "cuda/planner/banks.hpp"

namespace reaxis::cuda {
namespace {

constexpr Index kBankBytes = 4;
constexpr Index kMaxItems = Index{kMaxPatternSteps} * kWarpSize;

using Offsets = ShufflePattern::Offsets;

struct Grid {
  Offsets offsets[kMaxItems];
  Index count;

  [[nodiscard]] const Offsets* begin() const { return offsets; }
  [[nodiscard]] const Offsets* end() const { return offsets + count; }
};

Offsets pair_of(Index from, Index to) { return static_cast<Offsets>(from | to << 16); }
Index from_of(Offsets offsets) { return offsets & 0xffff; }
Index to_of(Offsets offsets) { return offsets >> 16; }

// The offsets of `counts` positions along each axis, `spacing` units apart.
Grid grid_of(const Box& box, const Dims& counts, const Dims& spacing) {
  Grid grid;
  grid.offsets[0] = 0;
  Index size = 1;
  for (int a = counts.size() - 1; a >= 0; --a) {
    if (counts[a] == 1) continue;
    const Offsets step =
        pair_of(box.src.shared_strides[a] * spacing[a], box.dst.shared_strides[a] * spacing[a]);
    for (Index copy = 1; copy < counts[a]; ++copy) {
      for (Index i = 0; i < size; ++i)
        grid.offsets[copy * size + i] = grid.offsets[i] + copy * step;
    }
    size *= counts[a];
  }
  grid.count = size;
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
U32 place_among(Dims& known, Index value) {
  const auto place = std::find(known.begin(), known.end(), value) - known.begin();
  if (place == std::ssize(known)) known.push_back(value);
  return static_cast<U32>(place);
}

// Describes the cell if it consists of a few whole words on both sides.
bool describe_cell(const Box& box, Index unit, const Dims& cell, ShufflePattern& pattern) {
  const Index bytes = element_count(cell) * unit;
  const Dims adjacent = Dims::filled(cell.size(), 1);
  if (bytes > kMaxCellWords * kBankBytes || !keeps_words(box, cell, adjacent)) return false;
  Dims sources;
  Dims results;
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
Dims choose_item(const Box& box, Index unit, ShufflePattern& pattern) {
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
  parts.reserve(std::bit_width(U64{kMaxItems}));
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

// The most items that one bank has. Planning does this often, so the items are not visited: along
// an axis, the loads of 2n positions are those of n, and the same again further on.
template <int kItemBytes>
Index busiest_bank(const BoxSide& side, const Dims& counts, const Dims& spacing) {
  constexpr int kPlaces = kBanks * kBankBytes / kItemBytes;
  constexpr int kPlacesPerBank = std::max<int>(kBankBytes / kItemBytes, 1);
  using Loads = std::array<std::int16_t, kPlaces>;
  Loads loads{1};
  const auto add_shifted = [&loads](const Loads& more, Index places) {
    std::array<std::int16_t, 2 * kPlaces> twice;
    std::copy(more.begin(), more.end(), std::copy(more.begin(), more.end(), twice.begin()));
    const std::int16_t* shifted = &twice[-places & (kPlaces - 1)];
    for (int i = 0; i < kPlaces; ++i) loads[i] += shifted[i];
  };
  for (int a = 0; a < counts.size(); ++a) {
    if (counts[a] == 1) continue;
    const Index step = side.shared_strides[a] * spacing[a] / kItemBytes;
    const Loads one = loads;
    for (int bit = static_cast<int>(std::bit_width(U64(counts[a]))) - 2; bit >= 0; --bit) {
      const Index positions = counts[a] >> bit;
      add_shifted(loads, positions / 2 * step);
      if (positions % 2 == 1) add_shifted(one, (positions - 1) * step);
    }
  }
  std::int16_t most = 0;
  for (int first = 0; first < kPlaces; first += kPlacesPerBank) {
    std::int16_t load = 0;
    for (int i = 0; i < kPlacesPerBank; ++i) load += loads[first + i];
    most = std::max(most, load);
  }
  return most;
}

// Wide words take several banks each, so a warp's access is served in waves of fewer lanes.
class Waves {
 public:
  explicit Waves(Index item_bytes) : item_bytes_(item_bytes) {}

  [[nodiscard]] Index lanes() const { return lanes_; }
  [[nodiscard]] Index steps_for(Index waves) const { return ceil_div(waves * lanes_, kWarpSize); }

  [[nodiscard]] BankPair banks_of(Offsets item) const {
    const int shift = __builtin_ctzll(bank_bytes_);
    return {static_cast<int>(from_of(item) >> shift & (lanes_ - 1)),
            static_cast<int>(to_of(item) >> shift & (lanes_ - 1))};
  }

  // For `counts` items, `spacing` units apart. The busiest bank decides.
  [[nodiscard]] Index needed_for(const Box& box, const Dims& counts, const Dims& spacing) const {
    constexpr std::array kBySize{busiest_bank<1>, busiest_bank<2>, busiest_bank<4>, busiest_bank<8>,
                                 busiest_bank<16>};
    const auto busiest = kBySize[std::countr_zero(U64(item_bytes_))];
    return std::max(busiest(box.src, counts, spacing), busiest(box.dst, counts, spacing));
  }

 private:
  Index item_bytes_;
  Index bank_bytes_ = std::max(item_bytes_, kBankBytes);
  Index lanes_ = kBanks * kBankBytes / bank_bytes_;
};

struct Part {
  const Dims* src;
  const Dims* dst;
  Index copies;
  /// 2 if its copies are shifted by part of a word, which moves lanes into their neighbours' banks.
  Index turns_per_wave;
  /// The least that it can be, until the part's banks have been counted.
  Index waves;
  bool is_counted;
  /// The waves of all its copies; among equals, how far it is from one step for each warp.
  Index cost;

  [[nodiscard]] Dims extents() const {
    Dims part = *src;
    for (int a = 0; a < part.size(); ++a) part[a] = std::max(part[a], (*dst)[a]);
    return part;
  }
  void set_waves(Index count, const Waves& banks) {
    waves = count;
    cost = turns_per_wave * count * copies * kMaxItems +
           magnitude(banks.steps_for(count) - kBlockThreads / kWarpSize);
  }
};

// Counts the banks of the most promising part, until that is one which has been counted.
std::optional<Division> choose_part(const Box& box, const Dims& item, const Waves& waves,
                                    double most_waves) {
  Dims items = item;
  for (int a = 0; a < items.size(); ++a) items[a] = box.extents[a] / item[a];
  const Index total = element_count(items);
  if (static_cast<double>(total) > most_waves * waves.lanes()) return std::nullopt;
  const std::vector<Dims> src_parts = leading_parts(box.src, items);
  const std::vector<Dims> dst_parts = leading_parts(box.dst, items);
  std::vector<Part> parts;
  parts.reserve(src_parts.size() * dst_parts.size());
  for (const Dims& src : src_parts) {
    for (const Dims& dst : dst_parts) {
      Index size = 1;
      for (int a = 0; a < items.size(); ++a) size *= std::max(src[a], dst[a]);
      if (size > kMaxItems || total >= (kMaxPatternShifts + 1) * size) continue;
      Part& part = parts.emplace_back(Part{&src, &dst, total / size, 1, 0, false, 0});
      if (!keeps_words(box, part.extents(), item)) part.turns_per_wave = 2;
      part.set_waves(ceil_div(size, waves.lanes()), waves);
    }
  }
  const auto may_do = [&](const Part& part) {
    return static_cast<double>(part.waves * part.copies) <= most_waves;
  };
  while (std::ranges::any_of(parts, may_do)) {
    const auto best = std::ranges::min_element(parts, {}, &Part::cost);
    if (best->is_counted) return Division{best->extents(), best->waves * best->copies};
    best->set_waves(waves.needed_for(box, best->extents(), item), waves);
    best->is_counted = true;
    if (waves.steps_for(best->waves) > kMaxPatternSteps) parts.erase(best);
  }
  return std::nullopt;
}

void fill_lanes(const Grid& items, const Waves& waves, Index count, Offsets corner,
                ShufflePattern& pattern) {
  std::vector<BankPair> banks(items.count);
  for (int i = 0; i < items.count; ++i) banks[i] = waves.banks_of(items.offsets[i]);
  const std::vector<int> wave_of = deal_to_waves(banks, static_cast<int>(count));
  pattern.steps = static_cast<U32>(waves.steps_for(count));
  std::fill(std::begin(pattern.lanes), std::end(pattern.lanes), ShufflePattern::kIdle);
  for (int i = 0; i < items.count; ++i) {
    pattern.lanes[wave_of[i] * waves.lanes() + banks[i].from] = corner + items.offsets[i];
  }
}

}  // namespace

std::optional<Division> divide(const Box& box, Index unit, double most_wavefronts) {
  if (!box.rearranges) return Division{};
  ShufflePattern of_item;
  of_item.cell_words = 0;
  const Dims item = choose_item(box, unit, of_item);
  // Each word of an item is read and written.
  const Index per_wave = 2 * std::max(of_item.cell_words, 1U);
  std::optional<Division> division =
      choose_part(box, item, Waves(of_item.item_bytes), most_wavefronts / per_wave);
  if (division) division->wavefronts *= per_wave;
  return division;
}

void plan_pattern(const Box& box, Index unit, const Division& division, ShufflePattern& pattern) {
  if (!box.rearranges) return;
  const Dims item = choose_item(box, unit, pattern);
  Dims copies = item;
  Dims spacing = item;
  for (int a = 0; a < item.size(); ++a) {
    spacing[a] = item[a] * division.part[a];
    copies[a] = box.extents[a] / item[a] / division.part[a];
  }
  const Grid shifts = grid_of(box, copies, spacing);
  pattern.shift_count = static_cast<U32>(shifts.count);
  std::copy(shifts.begin(), shifts.end(), pattern.shifts);
  const Waves waves(pattern.item_bytes);
  fill_lanes(grid_of(box, division.part, item), waves, waves.needed_for(box, division.part, item),
             pair_of(0, box.dst.shared_offset), pattern);
}

}  // namespace reaxis::cuda
