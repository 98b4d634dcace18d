// Picks the instruction set's header, and moves lines and runs with it. Each header has:
//
//   Vector           one or two lanes, for byte shuffles and arithmetic
//   join_lanes       a Vector from lanes; lane_of is the reverse
//   pick_bytes       byte i of each lane becomes that lane's byte picks[i], or zero for 0x80
//   transpose_lanes  of n registers of n lanes, if n > 1
//   stream           an aligned store that bypasses the cache; fence_streams orders such stores
#pragma once

#if defined(__AVX512VBMI__) || defined(REAXIS_SIMDE)
#include "cpu/kernels/line_avx512.hpp"
#define REAXIS_REGISTER Vector512
#elif defined(__AVX2__)
#include "cpu/kernels/line_avx2.hpp"
#define REAXIS_REGISTER Vector
#elif defined(__x86_64__)
#include "cpu/kernels/line_sse2.hpp"
#define REAXIS_REGISTER Vector
#else
#include "cpu/kernels/line_neon.hpp"
#define REAXIS_REGISTER Vector
#endif

namespace reaxis::cpu::REAXIS_ISA {
namespace {  // NOLINT(google-build-namespaces, cert-dcl59-cpp)

/// The widest vector.
using Register = REAXIS_REGISTER;
inline constexpr int kRegisterBytes = sizeof(Register);
inline constexpr int kVectorBytes = sizeof(Vector);
inline constexpr int kLanes = kVectorBytes / kLaneBytes;

struct Line {
  Register parts[kLineBytes / kRegisterBytes];
};

REAXIS_INLINE void stream_line(std::byte* to, const std::byte* from) {
  REAXIS_REQUIRE(address_of(to) % kLineBytes == 0);
  unroll<sizeof(Line) / kRegisterBytes>([&](int i) REAXIS_INLINED {
    stream(to + i * kRegisterBytes, load<Register>(from + i * kRegisterBytes));
  });
}

template <bool Streaming>
REAXIS_INLINE void write_lane(std::byte* to, Lane value) {
  if constexpr (Streaming) {
    REAXIS_REQUIRE(address_of(to) % kLaneBytes == 0);
    stream(to, value);
  } else {
    store(to, value);
  }
}

/// Compilers split a `memcpy` into lanes.
template <int Bytes>
REAXIS_INLINE void copy_bytes(std::byte* to, const std::byte* from) {
  constexpr int kPart = Bytes < kRegisterBytes ? Bytes : kRegisterBytes;
  unroll<Bytes / kPart>([&](int i) REAXIS_INLINED {
    store(to + i * kPart, load<typename VectorOf<1, kPart>::Type>(from + i * kPart));
  });
}

/// Up to `2 * Half` bytes, as two moves that may overlap.
template <int Half = kLineBytes / 2>
REAXIS_INLINE void copy_short(std::byte* to, const std::byte* from, Index bytes) {
  if (bytes >= Half) {
    copy_bytes<Half>(to, from);
    copy_bytes<Half>(to + bytes - Half, from + bytes - Half);
  } else if constexpr (Half > 1) {
    copy_short<Half / 2>(to, from, bytes);
  }
}

struct TwoLines {
  Line earlier;
  Line later;

  /// The last `late` bytes of the one, which are fewer than all, and then the first of the other.
  [[nodiscard]] REAXIS_INLINE Line join(Index late) const {
#ifdef REAXIS_LINE_REGISTERS
    return {bytes_across(earlier.parts[0], later.parts[0], kLineBytes - late)};
#else
    Line joined;
    copy_bytes<kLineBytes>(reinterpret_cast<std::byte*>(&joined),
                           reinterpret_cast<const std::byte*>(this) + kLineBytes - late);
    return joined;
#endif
  }
};

REAXIS_INLINE void stream_line(std::uintptr_t line, const Line& value) {
  stream_line(pointer_to(line), reinterpret_cast<const std::byte*>(&value));
}

/// Bytes `begin` to `end` of a line, which are at least one.
REAXIS_INLINE void store_part(std::uintptr_t line, const Line& value, Index begin, Index end) {
#ifdef REAXIS_LINE_REGISTERS
  store_masked(line, first_bits(end - begin) << begin, value.parts[0]);
#else
  copy_short(pointer_to(line + begin), reinterpret_cast<const std::byte*>(&value) + begin,
             end - begin);
#endif
}

}  // namespace
}  // namespace reaxis::cpu::REAXIS_ISA
