#pragma once

#include <vector>

namespace reaxis::cuda {

inline constexpr int kBanks = 32;

/// The banks that an item is read from, and written to.
struct BankPair {
  int from;
  int to;
};

/// Gives each item one of `waves` waves, so that no two items of a wave share a bank on either
/// side. That is an edge colouring of a bipartite graph, which by König's theorem exists as long as
/// no bank has more than `waves` items. There are at most 64 waves.
[[nodiscard]] std::vector<int> deal_to_waves(const std::vector<BankPair>& items, int waves);

}  // namespace reaxis::cuda
