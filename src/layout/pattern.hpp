// The parser of einops' patterns.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace reaxis::layout {

struct Pattern {
  /// One axis of a tensor: the names of its factors, slowest first. None for a unit axis.
  struct Group {
    std::vector<int> names;
    bool parenthesised = false;
  };

  /// In the order of the left side. The ellipsis is the name "...".
  std::vector<std::string> names;
  /// Its position in `names`, or -1.
  int ellipsis = -1;
  std::vector<Group> left;
  std::vector<Group> right;

  /// The axes on the left, without those that the ellipsis stands for.
  [[nodiscard]] int named_rank() const {
    return static_cast<int>(left.size()) - (ellipsis < 0 ? 0 : 1);
  }
  [[nodiscard]] bool takes_rank(int rank) const {
    return ellipsis < 0 ? rank == named_rank() : rank >= named_rank();
  }
  /// The position of a name, or -1.
  [[nodiscard]] int find(std::string_view name) const;
  /// "(n d)"
  [[nodiscard]] std::string spell(const Group& group) const;
};

/// From the calling thread's cache. The result is valid until that thread's next call.
const Pattern& parse_pattern(std::string_view text);

}  // namespace reaxis::layout
