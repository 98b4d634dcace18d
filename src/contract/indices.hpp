// A contraction `c = a b` as a list of indices, as a move is a list of axes.
#pragma once

#include <array>

#include "reaxis/contract.hpp"

namespace reaxis::contraction {

inline constexpr int kA = 0;
inline constexpr int kB = 1;
inline constexpr int kC = 2;
inline constexpr std::array kTensors{kA, kB, kC};

/// The first three are the dimensions of a matrix product. The last is in all three tensors.
enum Role : std::uint8_t { kRows, kColumns, kDepth, kBatch };
inline constexpr std::array kDimensions{kRows, kColumns, kDepth};

/// For each tensor, the dimensions that are its matrices' rows and columns.
inline constexpr std::array<Role, 2> kDimensionsOf[] = {
    {kRows, kDepth}, {kDepth, kColumns}, {kRows, kColumns}};

constexpr bool holds(int tensor, Role role) {
  return role == kBatch || role == kDimensionsOf[tensor][0] || role == kDimensionsOf[tensor][1];
}

struct TensorIndex {
  Index extent;
  /// In bytes, for each tensor.
  std::array<Index, 3> strides;
  Role role;
};
using Indices = PerAxis<TensorIndex>;

/// Whether `slower` goes on where `faster` ends, in all three tensors.
inline bool continues(const TensorIndex& faster, const TensorIndex& slower) {
  return faster.role == slower.role && std::ranges::all_of(kTensors, [&](int tensor) {
           return slower.strides[tensor] == faster.strides[tensor] * faster.extent;
         });
}

/// For tensors that agree, and are not empty. None has extent 1, and no two could be one.
Indices indices_of(const Subscripts& subscripts, const TensorDesc& a, const TensorDesc& b,
                   const TensorDesc& c);

}  // namespace reaxis::contraction
