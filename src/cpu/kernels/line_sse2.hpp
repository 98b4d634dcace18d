#pragma once

#include <emmintrin.h>

#include "cpu/kernels/simd.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {  // NOLINT(google-build-namespaces, cert-dcl59-cpp)

using Vector = Lane;
inline constexpr bool kHasByteShuffle = false;

REAXIS_INLINE Vector join_lanes(Lane low, Lane /*high*/) { return low; }
REAXIS_INLINE Vector pick_bytes(Vector /*value*/, Vector /*picks*/) { std::abort(); }
REAXIS_INLINE void stream(std::byte* to, Lane value) {
  _mm_stream_si128(reinterpret_cast<__m128i*>(to), (__m128i)value);
}
REAXIS_INLINE void fence_streams() { _mm_sfence(); }

}  // namespace
}  // namespace reaxis::cpu::REAXIS_ISA
