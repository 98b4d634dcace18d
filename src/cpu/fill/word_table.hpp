#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cpu/kernels/kernels.hpp"

namespace reaxis::cpu {

/// The table of a `Gather`, with a line's worth of harmless entries on either side.
class WordTable {
 public:
  /// For a run of `width`-byte elements from these offsets. Nothing if they do not fit 32 bits, or
  /// their lines the first-level cache.
  static std::optional<WordTable> of(const std::vector<Index>& elements, Index width, Index word);

  [[nodiscard]] Gather work() const {
    const Index margin = kLineBytes / word_;
    return {sources_.data() + margin, std::ssize(sources_) - 2 * margin};
  }

  [[nodiscard]] std::string describe() const;

 private:
  explicit WordTable(Index word) : word_(word), sources_(kLineBytes / word) {}

  Index word_;
  std::vector<std::int32_t> sources_;
};

}  // namespace reaxis::cpu
