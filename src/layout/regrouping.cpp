#include "reaxis/regrouping.hpp"

#include <numeric>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "layout/pattern.hpp"
#include "layout/storage.hpp"

namespace reaxis::detail {

Regrouping regrouping_of(std::string_view text, int rank, bool repeats) {
  const layout::Pattern& pattern = layout::parse_pattern(text, repeats);
  if (!pattern.takes_rank(rank)) refuse("pattern ", quote(text), " does not suit rank ", rank);
  Regrouping regrouping;
  std::vector<std::vector<int>> factors_of_name;
  for (int name = 0; name < std::ssize(pattern.names); ++name) {
    const bool is_ellipsis = name == pattern.ellipsis;
    std::vector<int>& own =
        factors_of_name.emplace_back(is_ellipsis ? rank - pattern.named_rank() : 1);
    std::iota(own.begin(), own.end(), static_cast<int>(regrouping.factors.size()));
    const std::optional<Index> number = pattern.number(name);
    regrouping.factors.insert(regrouping.factors.end(), own.size(),
                              {is_ellipsis || number ? "" : pattern.names[name], number});
  }
  const auto spell_out = [&](const std::vector<layout::Pattern::Group>& side) {
    Regrouping::Groups groups;
    for (const layout::Pattern::Group& group : side) {
      const bool spread = pattern.is_ellipsis(group);
      if (!spread) groups.emplace_back();
      for (const int name : group.names) {
        for (const int factor : factors_of_name[name]) {
          (spread ? groups.emplace_back() : groups.back()).push_back(factor);
        }
      }
    }
    return groups;
  };
  regrouping.from = spell_out(pattern.left);
  regrouping.to = spell_out(pattern.right);
  return regrouping;
}

std::optional<std::pair<Regrouping, Regrouping>> regroupings_of(const Dims& src_shape,
                                                                const Conversion& conversion,
                                                                DType dst_dtype) {
  constexpr const char* kSource = "the source";
  const auto& [from, to, shape] = conversion;
  if (Blocking::of(from).held || Blocking::of(to).held) return std::nullopt;
  const int rank = shape ? shape->size() : layout::logical_rank(from, src_shape, kSource);
  const layout::Storage source(from, &to, rank, layout::c0_of_stored(from, src_shape, kSource));
  const layout::Storage result(to, &from, rank, layout::c0_for(to, dst_dtype));
  return std::pair(source.regrouping(), result.regrouping());
}

}  // namespace reaxis::detail
