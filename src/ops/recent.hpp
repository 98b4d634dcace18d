#pragma once

#include <array>
#include <memory>

#include "core/per_thread.hpp"

namespace reaxis::ops {

/// The latest `Entry` of this thread that `matches`, or else the one that `make` gives. For pure
/// functions of which a program has a few calls, and repeats them.
template <class Entry, class Matches, class Make>
std::shared_ptr<const Entry> recent_or_new(Matches matches, Make make) {
  constexpr std::size_t kKept = 8;
  struct Ring {
    std::array<std::shared_ptr<const Entry>, kKept> entries;
    std::size_t latest = 0;
  };
  Ring& ring = per_thread<Ring>();
  for (std::size_t age = 0; age < kKept; ++age) {
    const auto& entry = ring.entries[(ring.latest - age) % kKept];
    if (entry && matches(*entry)) return entry;
  }
  auto made = std::make_shared<const Entry>(make());
  return ring.entries[++ring.latest % kKept] = std::move(made);
}

}  // namespace reaxis::ops
