#include "cuda/planner/banks.hpp"

#include <algorithm>

namespace reaxis::cuda {

std::vector<int> deal_to_waves(const std::vector<BankPair>& items, int waves) {
  constexpr int kFree = -1;
  // The item that uses each bank in each wave; the destination's banks follow the source's.
  std::vector<std::vector<int>> user(2 * kBanks, std::vector<int>(waves, kFree));
  std::vector<int> wave_of(items.size());
  const auto free_wave = [&](int bank) {
    return static_cast<int>(std::find(user[bank].begin(), user[bank].end(), kFree) -
                            user[bank].begin());
  };

  for (int item = 0; item < std::ssize(items); ++item) {
    const int from = items[item].from;
    const int to = kBanks + items[item].to;
    const int wave = free_wave(from);
    const int other = free_wave(to);
    // Frees `wave` at `to`, by swapping the two waves along the path that alternates between them.
    // The path cannot reach `from`, which it would have to enter in `wave`.
    for (int bank = to, leaving = wave; wave != other;) {
      const int next = user[bank][leaving];
      std::swap(user[bank][wave], user[bank][other]);
      if (next == kFree) break;
      leaving = wave_of[next] = leaving == wave ? other : wave;
      bank = bank < kBanks ? kBanks + items[next].to : items[next].from;
    }
    user[from][wave] = user[to][wave] = item;
    wave_of[item] = wave;
  }
  return wave_of;
}

}  // namespace reaxis::cuda
