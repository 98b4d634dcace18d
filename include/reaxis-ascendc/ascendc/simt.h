// Threads that address global memory directly, and their division.
#pragma once

#include <bit>

#include "tensors.h"

namespace AscendC {

struct dim3 {
  constexpr dim3(uint32_t along_x = 1, uint32_t along_y = 1, uint32_t along_z = 1)
      : x(along_x), y(along_y), z(along_z) {}

  uint32_t x;
  uint32_t y;
  uint32_t z;
};

inline thread_local dim3 threadIdx{0, 0, 0};
inline thread_local dim3 blockDim;

namespace detail {

/// The first parameter knows the line, since the last ones are the kernel's.
struct Threads {
  Threads(dim3 extents, SourceLine line = SourceLine::current()) : size(extents), where(line) {}

  dim3 size;
  SourceLine where;
};

/// With the top bit set, the sum in `UintDiv` would overflow.
template <class T>
inline constexpr T kLeastUndividable = T{1} << (8 * sizeof(T) - 1);

template <class T>
using Wider = std::conditional_t<sizeof(T) == 8, __uint128_t, uint64_t>;

}  // namespace detail

template <class T>
void GetUintDivMagicAndShift(T& magic, T& shift, T divisor,
                             detail::SourceLine where = detail::SourceLine::current()) {
  static_assert(std::is_unsigned_v<T> && sizeof(T) >= 4, "it takes uint32_t or uint64_t");
  if (divisor == 0 || divisor >= detail::kLeastUndividable<T>) {
    detail::sim::report_division({"GetUintDivMagicAndShift", where}, divisor);
    divisor = 1;
  }
  shift = std::bit_width(T{divisor - 1});
  magic = (detail::Wider<T>{(T{1} << shift) - divisor} << 8 * sizeof(T)) / divisor + 1;
}

namespace Simt {

template <class T>
T UintDiv(T dividend, T magic, T shift, detail::SourceLine where = detail::SourceLine::current()) {
  if (dividend >= detail::kLeastUndividable<T>) {
    detail::sim::report_division({"UintDiv", where}, dividend);
  }
  const auto high = static_cast<T>(detail::Wider<T>{dividend} * magic >> 8 * sizeof(T));
  return (high + dividend) >> shift % (8 * sizeof(T));
}

}  // namespace Simt

/// Runs the threads one after the other.
template <auto kFunction, class... Arguments>
void asc_vf_call(detail::Threads threads, const Arguments&... arguments) {
  const dim3 size = blockDim = threads.size;
  const double count = 1.0 * size.x * size.y * size.z;
  detail::sim::run_threads(
      {"asc_vf_call", threads.where}, std::min(count, 1.0 * UINT32_MAX), [&](uint32_t number) {
        threadIdx = {number % size.x, number / size.x % size.y, number / size.x / size.y};
        kFunction(arguments...);
      });
}

}  // namespace AscendC

// Only their names are global, so that they are not CUDA's to the linker.
using AscendC::asc_vf_call;
using AscendC::blockDim;
using AscendC::dim3;
using AscendC::threadIdx;
