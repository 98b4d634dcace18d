#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

namespace reaxis::test {

/// first, first + 1, ...
template <class T = std::int32_t>
std::vector<T> counting(std::int64_t count, T first = 0) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

}  // namespace reaxis::test
