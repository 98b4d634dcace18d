// Integer and byte operations that are one or two instructions on a GPU, with host equivalents.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "core/host_device.hpp"
#include "reaxis/dims.hpp"

// Kernel code keeps its small arrays in registers, which takes inlining and unrolling.
#ifdef __CUDA_ARCH__
#define REAXIS_KERNEL_CODE REAXIS_HOST_DEVICE __forceinline__
#define REAXIS_UNROLL _Pragma("unroll")
#define REAXIS_KEEP_LOOP _Pragma("unroll 1")
#else
#define REAXIS_KERNEL_CODE REAXIS_HOST_DEVICE inline
#define REAXIS_UNROLL
#define REAXIS_KEEP_LOOP
#endif

namespace reaxis::cuda {

using U32 = std::uint32_t;
using U64 = std::uint64_t;

inline constexpr U32 kWarpSize = 32;
inline constexpr U32 kBlockThreads = 256;
/// The widest access that a thread can make.
inline constexpr U32 kVectorBytes = 16;
/// Independent loads that a thread issues before it uses the first.
inline constexpr U32 kLoadsInFlight = 4;

struct alignas(kVectorBytes) Vector {
  U32 word[4];
};

/// The type that moves `kBytes` bytes in one access.
template <std::size_t kBytes>
using WordOf = std::conditional_t<
    kBytes == 1, std::uint8_t,
    std::conditional_t<
        kBytes == 2, std::uint16_t,
        std::conditional_t<kBytes == 4, U32, std::conditional_t<kBytes == 8, U64, Vector>>>>;

/// Calls `use` with a zero of the word type that has `bytes` bytes.
template <class Use>
REAXIS_KERNEL_CODE void with_word(U32 bytes, const Use& use) {
  switch (bytes) {
    case 1:
      return use(std::uint8_t{});
    case 2:
      return use(std::uint16_t{});
    case 4:
      return use(U32{});
    case 8:
      return use(U64{});
    default:
      return use(Vector{});
  }
}

/// The upper half of a product.
REAXIS_KERNEL_CODE U32 high_product(U32 a, U32 b) {
#ifdef __CUDA_ARCH__
  return __umulhi(a, b);
#else
  return static_cast<U32>(U64{a} * b >> 32);
#endif
}

REAXIS_KERNEL_CODE U64 high_product(U64 a, U64 b) {
#ifdef __CUDA_ARCH__
  return __umul64hi(a, b);
#else
  return static_cast<U64>(__uint128_t{a} * b >> 64);
#endif
}

/// Division by multiplication (Granlund and Montgomery), exact for dividends without the top bit.
template <class Word, class DoubleWord>
struct BasicDivisor {
  Word value;
  Word multiplier;
  U32 shift;

  /// For `divisor` from 1 to the top bit alone.
  static constexpr BasicDivisor of(Index divisor) {
    const auto wide = static_cast<U64>(divisor);
    U32 bits = 0;
    while ((U64{1} << bits) < wide) ++bits;
    const DoubleWord excess = (U64{1} << bits) - wide;
    return {static_cast<Word>(wide), static_cast<Word>((excess << 8 * sizeof(Word)) / wide + 1),
            bits};
  }

  /// Divides `number` in place, and returns the remainder.
  REAXIS_KERNEL_CODE Word take_digit(Word& number) const {
    const Word quotient = (high_product(number, multiplier) + number) >> shift;
    const Word remainder = number - quotient * value;
    number = quotient;
    return remainder;
  }
};

using Divisor = BasicDivisor<U32, U64>;
using WideDivisor = BasicDivisor<U64, __uint128_t>;

REAXIS_KERNEL_CODE U32 least(U32 a, U32 b) { return a < b ? a : b; }

/// How far `address` lies past a 16-byte boundary.
REAXIS_KERNEL_CODE U32 misalignment(const void* address) {
  return static_cast<U32>(reinterpret_cast<std::uintptr_t>(address)) % kVectorBytes;
}

/// `pointer + offset`, which for padding and past a ragged edge may lie outside any allocation.
template <class Byte>
REAXIS_KERNEL_CODE Byte* displaced(Byte* pointer, Index offset) {
#ifdef __CUDA_ARCH__
  return pointer + offset;
#else
  return reinterpret_cast<Byte*>(reinterpret_cast<std::uintptr_t>(pointer) + offset);
#endif
}

/// Nibble `i` of `selector` says which of the eight bytes of `low` and `high` becomes byte `i`.
REAXIS_KERNEL_CODE U32 pick_bytes(U32 low, U32 high, U32 selector) {
#ifdef __CUDA_ARCH__
  // `__byte_perm` would first clear a bit of each nibble, which no selector here has.
  U32 result;
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(low), "r"(high), "r"(selector));
  return result;
#else
  const U64 both = U64{high} << 32 | low;
  U32 result = 0;
  for (U32 i = 0; i < 4; ++i) {
    result |= static_cast<U32>(both >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  }
  return result;
#endif
}

/// The 4 bytes that start `skipped % 4` bytes into `low`, and continue in `high`.
REAXIS_KERNEL_CODE U32 word_window(U32 low, U32 high, U32 skipped) {
#ifdef __CUDA_ARCH__
  return __funnelshift_r(low, high, 8 * skipped);
#else
  return static_cast<U32>((U64{high} << 32 | low) >> 8 * (skipped % 4));
#endif
}

/// The 16 bytes that start `skipped % 16` bytes into `low`, and continue in `high`.
REAXIS_KERNEL_CODE Vector window(const Vector& low, const Vector& high, U32 skipped) {
  U32 words[8] = {low.word[0],  low.word[1],  low.word[2],  low.word[3],
                  high.word[0], high.word[1], high.word[2], high.word[3]};
  // Selects, because an index that is not constant would send the array to local memory.
  REAXIS_UNROLL
  for (U32 i = 0; i < 6; ++i) words[i] = (skipped & 8) != 0 ? words[i + 2] : words[i];
  REAXIS_UNROLL
  for (U32 i = 0; i < 5; ++i) words[i] = (skipped & 4) != 0 ? words[i + 1] : words[i];
  Vector result;
  REAXIS_UNROLL
  for (U32 i = 0; i < 4; ++i) result.word[i] = word_window(words[i], words[i + 1], skipped);
  return result;
}

/// The first `count` bytes, and then zeros.
REAXIS_KERNEL_CODE Vector first_bytes(Vector vector, U32 count) {
  REAXIS_UNROLL
  for (U32 i = 0; i < 4; ++i) {
    const U32 dropped = least(4 * i + 4 - least(count, 4 * i + 4), 4);
    vector.word[i] &= static_cast<U32>(U64{0xffffffff} >> 8 * dropped);
  }
  return vector;
}

/// Reads up to 16 bytes at any address, one at a time; zeros follow them.
template <class Memory>
REAXIS_KERNEL_CODE Vector load_bytewise(const std::byte* from, U32 count, Memory& memory) {
  Vector result{};
  REAXIS_KEEP_LOOP
  while (count-- > 0) {
    const U32 byte = memory.template load<std::uint8_t>(from + count);
    result = window({{0, 0, 0, byte << 24}}, result, kVectorBytes - 1);
  }
  return result;
}

/// Writes the first `count` bytes (under 16), with a word for each bit of `count`. The order of
/// `Words` must keep them aligned: rising up to an aligned address, or falling from one.
template <class... Words, class Memory>
REAXIS_KERNEL_CODE void store_pieces(std::byte* to, Vector value, U32 count, Memory& memory) {
  const auto store_piece = [&](auto zero) {
    const U32 bytes = count & sizeof zero;
    if (bytes != 0) {
      memory.store(to, static_cast<decltype(zero)>(U64{value.word[1]} << 32 | value.word[0]));
    }
    value = window(value, {}, bytes);
    to += bytes;
  };
  (store_piece(Words{}), ...);
}

}  // namespace reaxis::cuda
