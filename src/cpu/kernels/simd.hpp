// The vector operations that are the same for every instruction set. line_*.hpp have the others.
//
// Only for sources that are compiled once per instruction set. Everything here has internal
// linkage, or the linker could hand an AVX2 copy of an inline function to a baseline caller; for
// the same reason such sources must not call inline functions of other headers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "cpu/kernels/kernels.hpp"

#define REAXIS_INLINE [[gnu::always_inline]] inline
// The same for a lambda.
#define REAXIS_INLINED __attribute__((always_inline))

// A kernel's precondition, checked in builds that have the tests.
#ifdef REAXIS_CHECKED
#define REAXIS_REQUIRE(condition) \
  ((condition) ? void() : (std::fputs(__FILE__ " requires " #condition "\n", stderr), std::abort()))
#else
#define REAXIS_REQUIRE(condition) void()
#endif

namespace reaxis::cpu::REAXIS_ISA {
namespace {  // NOLINT(google-build-namespaces, cert-dcl59-cpp)

/// `Bytes` bytes as unsigned integers of `Width` bytes.
template <int Width, int Bytes>
struct VectorOf {
  using Word = std::conditional_t<
      Width == 1, std::uint8_t,
      std::conditional_t<Width == 2, std::uint16_t,
                         std::conditional_t<Width == 4, std::uint32_t, std::uint64_t>>>;
  // NOLINTNEXTLINE(modernize-use-using): GCC ignores the attribute on a dependent alias
  typedef Word Type __attribute__((vector_size(Bytes)));
};

using Lane = VectorOf<1, kLaneBytes>::Type;

REAXIS_INLINE constexpr Index lesser(Index a, Index b) { return a < b ? a : b; }
REAXIS_INLINE std::uintptr_t address_of(const void* p) {
  return reinterpret_cast<std::uintptr_t>(p);
}
REAXIS_INLINE std::byte* pointer_to(std::uintptr_t address) {
  return reinterpret_cast<std::byte*>(address);  // NOLINT(*-int-to-ptr)
}

/// Keeps the compiler from hoisting more addresses than fit the registers.
template <class T>
REAXIS_INLINE T opaque(T value) {
  asm("" : "+r"(value));
  return value;
}

/// Calls `body` with each of 0 to `Count - 1` as a compile-time constant.
template <int Count, class Body>
REAXIS_INLINE void unroll(Body body) {
  [&]<int... I>(std::integer_sequence<int, I...>) REAXIS_INLINED {
    (body(std::integral_constant<int, I>{}), ...);
  }
  (std::make_integer_sequence<int, Count>{});
}

template <class V>
REAXIS_INLINE V load(const std::byte* from) {
  V value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class V>
REAXIS_INLINE void store(std::byte* to, V value) {
  std::memcpy(to, &value, sizeof value);
}

/// Into the second-level cache, or with a `Locality` of 3 into the first.
template <int Locality = 2>
REAXIS_INLINE void prefetch(std::uintptr_t address) {
  __builtin_prefetch(pointer_to(address), 0, Locality);
}

/// Within each lane, alternates the `Width`-byte elements of the low (`Half` 0) or high halves:
/// a0 b0 a1 b1 ...
template <int Width, int Half, class V>
requires(sizeof(V) < kLineBytes) REAXIS_INLINE V zip(V a, V b) {
  using Words = typename VectorOf<Width, sizeof(V)>::Type;
  constexpr int kPerLane = kLaneBytes / Width;
  constexpr int kCount = sizeof(V) / Width;
  return [&]<int... I>(std::integer_sequence<int, I...>) REAXIS_INLINED {
    return (V)__builtin_shufflevector(
        (Words)a, (Words)b,
        (I / kPerLane * kPerLane + Half * kPerLane / 2 + I % kPerLane / 2 + I % 2 * kCount)...);
  }
  (std::make_integer_sequence<int, kCount>{});
}

template <int Which>
REAXIS_INLINE Lane lane_of(Lane value) {
  return value;
}

}  // namespace
}  // namespace reaxis::cpu::REAXIS_ISA
