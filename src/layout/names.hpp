// The layouts that have a name, each as one row of tags.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace reaxis::layout {

struct NamedLayout {
  std::string_view name;
  std::string_view tag;
  std::optional<int> acl_format{};
  std::string_view alias{};
  /// The tags of `Blocking::of_matrices`, and of `Blocking::held` for each fold.
  std::string_view of_matrices{};
  std::string_view grouped{};
  std::string_view by_pixels{};
};

/// By name or alias in any case, by ACL's enumerator, or by its number. Null if there is none.
const NamedLayout* find_named(std::string_view name);

/// For a message: the names that a misspelt one may stand for, and what else is a layout.
std::string suggest_names(std::string_view name);

}  // namespace reaxis::layout
