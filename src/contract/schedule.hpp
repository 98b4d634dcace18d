// How a contraction becomes moves and matrix products.
#pragma once

#include "contract/indices.hpp"

namespace reaxis::contraction {

/// Positions among the indices, fastest first.
using Order = PerAxis<std::uint8_t>;

struct Schedule {
  /// Whether a tensor's slab goes through scratch. Otherwise BLAS takes it where it lies.
  std::array<bool, 3> is_staged{};
  /// The indices that make each dimension of the matrices; and at `kBatch` all the others, which
  /// count the matrices.
  std::array<Order, 4> groups;
  /// The extent of a slab along each index. Slabs that differ in depth are added up.
  Dims slab;
  /// The threads that each take slabs of their own. With 1, each move and product may have all.
  int workers = 1;

  /// Of a slab.
  [[nodiscard]] Index length(Role group) const {
    Index product = 1;
    for (const int index : groups[group]) product *= slab[index];
    return product;
  }
};

/// A product of this many terms is over before threads would gain anything.
inline constexpr Index kMaxSerialTerms = Index{1} << 17;
/// Thinner pieces of a product would lose more than BLAS's threads cost.
inline constexpr Index kMinPieceLength = 16;

struct Conditions {
  DType dtype;
  Device device;
  /// Whether each tensor's first element is aligned for its type.
  std::array<bool, 3> is_aligned;
  int threads;
  const Multiplier& multiplier;
};

/// The cheapest, by a model.
Schedule schedule_for(const Indices& indices, const Conditions& conditions);

/// What the address of an element must be a multiple of.
inline Index alignment_of(DType dtype) {
  return dtype.kind == DTypeKind::complex ? dtype.width() / 2 : dtype.width();
}

}  // namespace reaxis::contraction
