// Vectors whose words each come from a place of their own.
#pragma once

#include "cpu/kernels/per_isa.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {  // NOLINT(google-build-namespaces, cert-dcl59-cpp)

template <int WordBytes>
REAXIS_INLINE Lane gather_lane(const std::byte* src, const std::int32_t* sources) {
  if constexpr (WordBytes == kLaneBytes) {
    return load<Lane>(src + sources[0]);
  } else {
    using Words = Retyped<WordBytes, Lane>;
    return [&]<int... I>(std::integer_sequence<int, I...>) REAXIS_INLINED {
      return (Lane) typename Words::Type{load<typename Words::Word>(src + sources[I])...};
    }
    (std::make_integer_sequence<int, kLaneBytes / WordBytes>{});
  }
}

template <int WordBytes>
REAXIS_INLINE Vector gather_vector(const std::byte* src, const std::int32_t* sources) {
  return join_lanes(gather_lane<WordBytes>(src, sources),
                    gather_lane<WordBytes>(src, sources + (kLanes - 1) * kLaneBytes / WordBytes));
}

}  // namespace
}  // namespace reaxis::cpu::REAXIS_ISA
