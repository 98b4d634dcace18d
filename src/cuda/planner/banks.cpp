#include "cuda/planner/banks.hpp"

#include <array>
#include <bit>
#include <cstdint>
#include <utility>

namespace reaxis::cuda {

std::vector<int> deal_to_waves(const std::vector<BankPair>& items, int waves) {
  // The item that uses each bank in each wave; the destination's banks follow the source's.
  std::vector<int> users(2 * kBanks * waves);
  const auto user = [&](int bank, int wave) -> int& { return users[bank * waves + wave]; };
  // A bit for each wave in which a bank has a user.
  std::array<std::uint64_t, 2 * kBanks> taken{};
  const auto bit = [](int wave) { return std::uint64_t{1} << wave; };
  std::vector<int> wave_of(items.size());

  for (int item = 0; item < std::ssize(items); ++item) {
    const int from = items[item].from;
    const int to = kBanks + items[item].to;
    int wave = std::countr_one(taken[from] | taken[to]);
    if (wave >= waves) {
      wave = std::countr_one(taken[from]);
      const int other = std::countr_one(taken[to]);
      // Frees `wave` at `to`, by swapping the two waves along the path that alternates between
      // them. The path cannot reach `from`, which it would have to enter in `wave`.
      taken[to] ^= bit(wave) | bit(other);
      for (int bank = to, leaving = wave;;) {
        const int next = user(bank, leaving);
        const bool ends = bank != to && (taken[bank] & bit(leaving)) == 0;
        std::swap(user(bank, wave), user(bank, other));
        if (ends) {
          taken[bank] ^= bit(wave) | bit(other);
          break;
        }
        leaving = wave_of[next] = leaving == wave ? other : wave;
        bank = bank < kBanks ? kBanks + items[next].to : items[next].from;
      }
    }
    for (const int bank : {from, to}) {
      user(bank, wave) = item;
      taken[bank] |= bit(wave);
    }
    wave_of[item] = wave;
  }
  return wave_of;
}

}  // namespace reaxis::cuda
