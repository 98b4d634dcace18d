#pragma once

#include <cstddef>
#include <cstdint>

#include "core/formula.hpp"

namespace reaxis::cpu {

/// The types of the common pairs.
enum class Number : std::uint8_t { f16, bf16, f32, f64, i8, u8, i16, u16, i32, u32, c64, c128 };

/// A step takes at least this many real numbers: one vector of floats, at its widest.
inline constexpr Index kMinKernelNumbers = 16;
/// The kernel of a common pair also takes this many: AVX-512 leaves such runs to AVX2.
inline constexpr Index kMinCommonNumbers = 8;

/// The scale and offset of a run: one pair for all of it or, if `scales` is set, one per element,
/// as floats or doubles according to `Formula::in_double`.
struct RunTerms {
  double scale = 1.0;
  double offset = -0.0;
  const std::byte* scales = nullptr;
  const std::byte* offsets = nullptr;
};

/// Applies the formula to `count` dense `values` and as many dense `results`, which hold the old
/// values if it reads the destination.
using EpilogueKernel = void (*)(const Formula& formula, const RunTerms& terms,
                                const std::byte* values, Index count, std::byte* results);

// For pairs that `is_common_pair` accepts.
namespace baseline {
EpilogueKernel find_epilogue_kernel(Number src, Number dst);
}
namespace avx2 {
EpilogueKernel find_epilogue_kernel(Number src, Number dst);
}
namespace avx512 {
EpilogueKernel find_epilogue_kernel(Number src, Number dst);
}

}  // namespace reaxis::cpu
