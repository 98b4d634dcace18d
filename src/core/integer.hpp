#pragma once

#include "reaxis/dims.hpp"

namespace reaxis {

/// For `a >= 0` and `b > 0`, as are the two below.
constexpr Index ceil_div(Index a, Index b) { return a / b + (a % b != 0 ? 1 : 0); }
constexpr Index round_up(Index a, Index b) { return ceil_div(a, b) * b; }
constexpr Index round_down(Index a, Index b) { return a - a % b; }

/// For any `a`, and `b > 0`.
constexpr Index floor_div(Index a, Index b) { return a / b - (a % b < 0 ? 1 : 0); }

constexpr Index magnitude(Index a) { return a < 0 ? -a : a; }

/// The widest word, of at most 16 bytes, whose size divides `bits`.
constexpr Index widest_word(Index bits) { return (bits | 16) & -(bits | 16); }

/// Where share `part` of `parts` begins, when `total` is dealt out with the larger shares first.
constexpr Index share_begin(Index total, Index parts, Index part) {
  const Index extra = total % parts;
  return total / parts * part + (part < extra ? part : extra);
}

}  // namespace reaxis
