// Also the portable build, which only lacks the byte shuffle.
#pragma once

#ifdef __aarch64__
#include <arm_neon.h>
#endif

#include "cpu/kernels/simd.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {  // NOLINT(google-build-namespaces, cert-dcl59-cpp)

using Vector = Lane;

#ifdef __aarch64__
inline constexpr bool kHasByteShuffle = true;
REAXIS_INLINE Vector pick_bytes(Vector value, Vector picks) {
  return (Vector)vqtbl1q_u8((uint8x16_t)value, (uint8x16_t)picks);
}
#else
inline constexpr bool kHasByteShuffle = false;
REAXIS_INLINE Vector pick_bytes(Vector /*value*/, Vector /*picks*/) { std::abort(); }
#endif

REAXIS_INLINE Vector join_lanes(Lane low, Lane /*high*/) { return low; }
// Arm's cores notice whole lines of ordinary stores, and skip the read themselves.
REAXIS_INLINE void stream(std::byte* to, Lane value) { store(to, value); }
REAXIS_INLINE void fence_streams() {}

}  // namespace
}  // namespace reaxis::cpu::REAXIS_ISA
