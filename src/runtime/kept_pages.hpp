#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

#include "reaxis/dims.hpp"

namespace reaxis {

/// Pages that lie side by side in one mapping.
struct Extent {
  Index bytes = 0;
  /// Only the extents of one mapping may be joined. 0 stands for the heap.
  std::uint64_t mapping = 0;
  /// When it was last freed.
  std::uint64_t freed = 0;
  bool offered = false;
};

/// By address. An extent changes maps as a node, so that freeing needs no allocation.
using Extents = std::map<std::byte*, Extent>;

/// The pages of freed results, which are split and joined to serve any size. Not thread-safe.
class KeptPages {
 public:
  /// What `take` may need, so that it need not allocate.
  using Spares = Extents::node_type[3];

  /// Pages that start on a huge page: kept ones as far as there are any, and new ones for the rest.
  /// Empty if the system has no room.
  Extents::node_type take(Index bytes, Spares& spares) noexcept;
  void keep(Extents::node_type extent, Index limit) noexcept;

  /// The oldest go first.
  void shrink_to(Index bytes) noexcept;
  [[nodiscard]] Index bytes() const { return bytes_; }

 private:
  /// Neighbouring extents, from one that starts on a huge page.
  struct Run {
    std::byte* first = nullptr;
    Index bytes = 0;
    std::uint64_t freed = 0;
  };

  [[nodiscard]] Run best_run(Index bytes) const;
  bool cut_out(std::byte* first, Index bytes, Spares& spares);
  void split_at(std::byte* at, Extents::node_type& spare);
  void drop(Extents::iterator extent);
  void offer_older();

  Extents kept_;
  Index bytes_ = 0;
  std::uint64_t clock_ = 0;
};

}  // namespace reaxis
