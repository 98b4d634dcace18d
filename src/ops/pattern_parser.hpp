// The parser of einops' patterns.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "layout/regrouping.hpp"

namespace reaxis::ops {

/// Twice the factors that can move, since any number of others may have extent 1.
inline constexpr int kMaxPatternNames = 2 * kMaxRank;

struct ParsedPattern {
  /// One axis of a tensor: the names of its factors, slowest first. None for a unit axis.
  struct Group {
    std::vector<int> names;
    bool parenthesised = false;
  };

  /// As it was given, for messages.
  std::string text;
  /// In the order of the left side, and then those that only the right has, which may be numbers.
  /// The ellipsis is the name "...".
  std::vector<std::string> names;
  int names_on_left = 0;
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
  /// Whether it is the ellipsis outside parentheses, which stands for axes and not for one.
  [[nodiscard]] bool is_ellipsis(const Group& group) const {
    return !group.parenthesised && !group.names.empty() && group.names[0] == ellipsis;
  }
  /// The extent of an axis that is written as a number.
  [[nodiscard]] std::optional<Index> number(int name) const;
  /// The position of a name, or -1.
  [[nodiscard]] int find(std::string_view name) const;
  /// "(n d)"
  [[nodiscard]] std::string spell(const Group& group) const;
};

/// From the calling thread's cache. With `repeats`, the right side may have axes of its own.
std::shared_ptr<const ParsedPattern> parse_pattern(std::string_view text, bool repeats = false);

/// For a source of this rank.
detail::Regrouping regrouping_of(const ParsedPattern& pattern, int rank);

/// How many axes a pattern such as "b * d" names on either side of its star.
struct AroundStar {
  int leading;
  int trailing;
};
AroundStar parse_packing(std::string_view text);

}  // namespace reaxis::ops
