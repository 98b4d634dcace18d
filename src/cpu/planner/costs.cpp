#include "cpu/planner/costs.hpp"

#include <algorithm>
#include <bit>

#include "core/integer.hpp"
#include "cpu/planner/memory_pattern.hpp"
#include "cpu/planner/shuffle_pattern.hpp"

namespace reaxis::cpu {
namespace {

// Cycles to begin a block, a column of cells, a square, and a matrix of strips.
constexpr Index kBlockCycles = 15;
constexpr Index kColumnCycles = 8;
constexpr Index kSquareCycles = 6;
constexpr Index kMatrixCycles = 20;
// The kernels are unrolled for this many terms. With more of a lane, squares are cheaper.
constexpr Index kMostTerms = 8;
// A window of a line against one of a lane. Its loads straddle lines, and it has no twin.
constexpr double kLineWindowFactor = 2.8;

// Each term takes a shuffle; and a load, and one of its picks, unless the windows share those.
double window_cycles(const Terms& terms, Index windows) {
  const auto count = static_cast<double>(terms.per_window);
  if (terms.per_window > kMostTerms) return 1.0 + 0.7 * count;
  if (windows == 1) return 0.5 + 0.5 * count;
  return terms.shares_loads && windows == terms.per_window ? 1.0 + 0.3 * count : 1.0 + 0.7 * count;
}

}  // namespace

Index matrix_cycles(Index cell, Index rows, Index columns, Method method, const Kernels& kernels) {
  if (method == Method::squares && kernels.vector_bytes == kLineBytes) {
    // A strip loads a lane of each row, and stores each column.
    const int shift = std::bit_width(static_cast<std::uint64_t>(cell - 1));
    const Index stacks = ceil_div(rows << shift, kLineBytes);
    const Index strips = ceil_div(columns << shift, kLaneBytes);
    const Index loads = round_up(rows << shift, kLaneBytes) >> shift;
    const bool masks = columns * cell != strips * kLaneBytes;
    // Two strips share their loads, unless they have only one lane of rows.
    const bool share = divides_lane(cell) && rows * cell > kLaneBytes;
    const Index passes = share ? ceil_div(strips, 2) : strips;
    return kMatrixCycles + (3 * (loads * passes + stacks * columns) + (masks ? 2 * loads : 0)) / 4;
  }
  if (method == Method::squares && std::min(rows, columns) >= (cell == 1 ? 4 : 2)) {
    const auto side = [&](Index count) {
      const Index longest = (divides_lane(cell) ? 2 * kLaneBytes : 12) / cell;
      return std::min<Index>(std::bit_floor(static_cast<std::uint64_t>(count)), longest);
    };
    return kBlockCycles + ceil_div(rows, side(rows)) * ceil_div(columns, side(columns)) *
                              (side(rows) + side(columns) + kSquareCycles);
  }
  return kBlockCycles + columns * (kColumnCycles + rows * ceil_div(cell, 2 * kLaneBytes));
}

float patch_cycles(int registers, int loads, int stores) {
  const int permutes = registers * std::countr_zero<unsigned>(registers);
  // The offsets and masks of the largest patches do not fit the registers.
  const float per_permute = registers == kMaxPatchRegisters ? 0.8F : 0.6F;
  return 1.2F * static_cast<float>(loads) + 1.4F * static_cast<float>(stores) +
         per_permute * static_cast<float>(permutes);
}

bool is_wide(Index bytes, Index rows, Index row_bytes) {
  // A smaller move is in the second level. Fewer rows, or short ones, are followed by the
  // processor's own prefetcher.
  constexpr Index kMinBytes = Index{384} << 10;
  constexpr Index kMinRowBytes = 4 * kLineBytes;
  return bytes >= kMinBytes && rows > kMostStreams && row_bytes >= kMinRowBytes;
}

bool is_crowded(Offsets pitches, Index cell) {
  // Wider cells make fewer columns, which need fewer sets.
  return crowds(pitches.src) || crowds(pitches.out, std::min(kLaneBytes * cell, kLineBytes));
}

Hints hints_in_cache(bool wide, Offsets pitches, Index cell) {
  constexpr std::int16_t kEndOfNextSquare = 2 * kLineBytes - 1;
  if (is_crowded(pitches, cell)) return {};
  return {.band = kBandRows, .along_rows = wide ? kEndOfNextSquare : std::int16_t{0}};
}

double matrix_cost(const Tiling& tiling, Index width, Method method, const Kernels& kernels) {
  const auto valid = [&](const Places& places) {
    Index count = 1;
    for (const int axis : places) {
      count *= std::clamp<Index>(tiling.move.axes[axis].valid(), 1, tiling.tile[axis]);
    }
    return count;
  };
  const Index cycles = matrix_cycles(valid(tiling.cell) * width, valid(tiling.rows),
                                     valid(tiling.columns), method, kernels);
  const Index elements =
      tiling.count(tiling.cell) * tiling.count(tiling.rows) * tiling.count(tiling.columns);
  return static_cast<double>(cycles * kLaneBytes) / static_cast<double>(elements * width);
}

double shuffle_cost(const Tiling& tiling, Index width) {
  const bool lines = tiling.window == kLineBytes;
  const Terms terms = find_terms(tiling, width, lines ? 2 * kMostTerms : kMostTerms);
  if (terms.list.empty()) return kImpossible;
  const Index windows = std::ssize(terms.list) / terms.per_window;
  const Index periods =
      round_up(ceil_div(tiling.tile[tiling.rows.back()], tiling.period), lines ? 1 : 2);
  const double cycles = static_cast<double>(periods * windows) * window_cycles(terms, windows) *
                        (lines ? kLineWindowFactor : 1);
  return (cycles + kBlockCycles) * kLaneBytes /
         static_cast<double>(tiling.count(tiling.rows) * width);
}

}  // namespace reaxis::cpu
