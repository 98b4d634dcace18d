// Several files laid end to end, so that one problem can reach into all of them.
#pragma once

#include <algorithm>
#include <vector>

#include "core/checks.hpp"
#include "core/integer.hpp"

namespace reaxis::files {

class AddressSpace {
 public:
  /// Some bytes, counted from the start of their file.
  struct Place {
    std::size_t file;
    Range range;
  };

  /// Notes that a job touches these bytes.
  void use(std::size_t file, Range range) {
    if (used_.size() <= file) used_.resize(file + 1);
    Range& all = used_[file];
    if (range.empty()) return;
    all =
        all.empty() ? range : Range{std::min(all.begin, range.begin), std::max(all.end, range.end)};
  }

  /// Gives each file its addresses, once all uses are known.
  void settle() {
    Index next = 0;
    for (const Range range : used_) {
      if (next >= kMaxOffset) refuse("the files together are larger than 2^60 bytes");
      bases_.push_back(next);
      next += round_up(range.end, kGap) + kGap;
    }
  }

  [[nodiscard]] std::size_t file_count() const { return used_.size(); }
  [[nodiscard]] Range used(std::size_t file) const { return used_[file]; }
  [[nodiscard]] Index base(std::size_t file) const { return bases_[file]; }

  [[nodiscard]] Place locate(Range addresses) const {
    const auto base = std::upper_bound(bases_.begin(), bases_.end(), addresses.begin) - 1;
    return {static_cast<std::size_t>(base - bases_.begin()),
            {addresses.begin - *base, addresses.end - *base}};
  }

 private:
  // Wider than any gap that a window reads through, so that no run spans two files.
  static constexpr Index kGap = Index{1} << 20;

  std::vector<Range> used_;
  std::vector<Index> bases_;
};

}  // namespace reaxis::files
