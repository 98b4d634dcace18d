#include "cpu/fill/row_tables.hpp"

#include <algorithm>
#include <span>

namespace reaxis::cpu {
namespace {

// First-level caches index their sets by the offset within a page, and have at least 8 ways.
constexpr Index kPageBytes = 4096;
constexpr int kWays = 8;

}  // namespace

bool rows_alias(const std::vector<Index>& rows, Index count) {
  constexpr Index kSets = kPageBytes / kLineBytes;
  Index lines[kSets][kWays];
  int used[kSets] = {};
  for (const Index offset : std::span(rows).first(std::min(std::ssize(rows), count))) {
    const Index line = offset & -kLineBytes;
    const Index set = (line & (kPageBytes - 1)) / kLineBytes;
    if (std::count(lines[set], lines[set] + used[set], line) != 0) continue;
    if (used[set] == kWays) return true;
    lines[set][used[set]++] = line;
  }
  return false;
}

// Blocks start at multiples of `kQuad`, or end with the last row.
bool in_quads(const std::vector<Index>& rows) {
  const Index size = std::ssize(rows);
  for (const Index phase : {Index{0}, size % kQuad}) {
    for (Index first = phase; first + kQuad <= size; first += kQuad) {
      for (Index i = 1; i < kQuad; ++i) {
        if (rows[first + i] - rows[first] != rows[i] - rows[0]) return false;
      }
    }
  }
  return true;
}

}  // namespace reaxis::cpu
