#include "reaxis/dims.hpp"

#include "core/fail.hpp"

namespace reaxis {

void detail::throw_rank_too_high(int limit) {
  refuse("too many axes: the limit on rank is ", limit);
}

std::string to_string(const Dims& dims) {
  std::string text = "[";
  for (const Index value : dims) {
    if (text.size() > 1) text += ", ";
    text += std::to_string(value);
  }
  return text + "]";
}

Index element_count(const Dims& shape) {
  Index count = 1;
  bool overflow = false;
  bool empty = false;
  for (const Index extent : shape) {
    if (extent < 0) refuse("shape ", shape, " has a negative extent");
    empty |= extent == 0;
    overflow |= __builtin_mul_overflow(count, extent, &count);
  }
  if (overflow && !empty) refuse("shape ", shape, " is too large: its size overflows 64 bits");
  return count;
}

}  // namespace reaxis
