// Scenes 1 to 6: six ways to store one tensor of attention heads, whose shape is [B, N, S, D].
#pragma once

#include <cstdint>
#include <vector>

#include "reaxis/move.hpp"

namespace reaxis::ascend {

/// The side of a fractal, whatever the element's size.
inline constexpr Index kFractal = 16;

/// H is N * D. S, D and H are padded to multiples of 16, unless the form is ND and dense.
enum class HeadForm : std::uint8_t {
  nz_per_head,   // [B, N, D/16, S/16, 16, 16]
  nz_merged,     // [B, H/16, S/16, 16, 16]
  nz_per_token,  // [B, S, D/16, N, 16]
  bsnd,
  bnsd,
  bsh,
};

constexpr bool is_nd(HeadForm form) {
  return form == HeadForm::bsnd || form == HeadForm::bnsd || form == HeadForm::bsh;
}

struct HeadStorage {
  HeadForm form;
  bool dense;

  [[nodiscard]] Dims shape_for(const Dims& bnsd) const;
};

/// Both tensors have been checked, have their storage shapes and are not empty.
std::vector<Move> lower_heads(const Dims& bnsd, HeadStorage from, const Dims& src_strides,
                              HeadStorage to, const Dims& dst_strides);

}  // namespace reaxis::ascend
