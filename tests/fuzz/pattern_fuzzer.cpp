// Any text is either refused, or rearranges a tensor as its names say.
#include <numeric>

#include "input.hpp"
#include "ops/pattern_parser.hpp"

namespace reaxis::fuzz {
namespace {

using ops::ParsedPattern;
using Groups = std::vector<ParsedPattern::Group>;

constexpr Index kMaxElements = 2000;

std::string spell(const ParsedPattern& pattern, const Groups& side) {
  std::string text;
  for (const ParsedPattern::Group& group : side) text += pattern.spell(group) + " ";
  return text;
}

// A tensor that fits a pattern. Each name stands for one factor, and the ellipsis for any number.
class Factors {
 public:
  Factors(const ParsedPattern& pattern, Input& input) : pattern_(pattern) {
    Index room = kMaxElements;
    for (int name = 0; name < std::ssize(pattern.names); ++name) {
      first_.push_back(std::ssize(extents_));
      for (Index count = name == pattern.ellipsis ? input.between(0, 3) : 1; count > 0; --count) {
        extents_.push_back(std::min(room, input.pick({2, 3, 1, 4, 5, 17})));
        room /= extents_.back();
      }
    }
    first_.push_back(std::ssize(extents_));
  }

  [[nodiscard]] Dims shape(const Groups& side) const {
    Dims shape;
    for (const ParsedPattern::Group& group : side) {
      const bool spread = !group.parenthesised && group.names == std::vector{pattern_.ellipsis};
      if (!spread) shape.push_back(1);
      for (const Index factor : factors_of({group})) {
        if (spread) shape.push_back(1);
        shape.back() *= extents_[factor];
      }
    }
    return shape;
  }

  // All but one name of each group on the left.
  [[nodiscard]] AxisSizes sizes(Input& input) const {
    AxisSizes sizes;
    for (const ParsedPattern::Group& group : pattern_.left) {
      if (group.names.size() < 2) continue;
      const int open = group.names[input.between(0, std::ssize(group.names) - 1)];
      for (const int name : group.names) {
        if (name != open) sizes.push_back({pattern_.names[name], extents_[first_[name]]});
      }
    }
    return sizes;
  }

  // For each element of the result, its place in the source. Names are numbered from the left.
  [[nodiscard]] std::vector<Index> origins() const {
    std::vector<Index> places{0};
    for (const Index factor : factors_of(pattern_.right)) {
      const Index stride = std::accumulate(extents_.begin() + factor + 1, extents_.end(), Index{1},
                                           std::multiplies<>());
      std::vector<Index> finer;
      for (const Index place : places) {
        for (Index i = 0; i < extents_[factor]; ++i) finer.push_back(place + i * stride);
      }
      places = std::move(finer);
    }
    return places;
  }

 private:
  [[nodiscard]] std::vector<Index> factors_of(const Groups& groups) const {
    std::vector<Index> factors;
    for (const ParsedPattern::Group& group : groups) {
      for (const int name : group.names) {
        for (Index i = first_[name]; i < first_[name + 1]; ++i) factors.push_back(i);
      }
    }
    return factors;
  }

  const ParsedPattern& pattern_;
  std::vector<Index> extents_;
  std::vector<Index> first_;
};

void check_values(std::string_view text, const Factors& factors, const Dims& from, const Dims& to,
                  const AxisSizes& sizes) {
  const std::vector<Index> expected = factors.origins();
  std::vector<Index> source(expected.size());
  std::vector<Index> result(expected.size());
  std::iota(source.begin(), source.end(), 0);
  const Rearrangement forth(from, text, sizes);
  rearrange({source.data(), from}, {result.data(), to}, forth);
  require(result == expected, "each element lands where the names say", text, to_string(from));
  rearrange({expected.data(), to}, {result.data(), from}, forth.inverse());
  require(result == source, "the inverse restores the source", text, to_string(from));
}

void check_extreme_sizes(Input& input, Dims shape, AxisSizes sizes) {
  for (Index& extent : shape) extent = input.one_in(3) ? input.extreme() : extent;
  for (AxisSize& size : sizes) size.extent = input.one_in(3) ? input.extreme() : size.extent;
  unless_refused([&] {
    const Dims result = rearranged_shape(shape, input.text(), sizes);
    require(element_count(result) == element_count(shape), "no element is lost", input.text());
    return lower_rearrange({shape, kInt16}, {result, kInt16}, input.text(), sizes);
  });
}

void check_pattern(Input input) {
  const auto pattern = unless_refused([&] { return *ops::parse_pattern(input.text()); });
  if (!pattern) return;
  const std::string respelt =
      spell(*pattern, pattern->left) + "->" + spell(*pattern, pattern->right);
  const Factors factors(*pattern, input);
  // Either side may have too many axes.
  const auto from = unless_refused([&] { return factors.shape(pattern->left); });
  const auto to = unless_refused([&] { return factors.shape(pattern->right); });
  if (!from || !to) return;
  const AxisSizes sizes = factors.sizes(input);
  check_values(input.text(), factors, *from, *to, sizes);
  require(rearranged_shape(*from, respelt, sizes) == *to, "spacing does not matter", respelt);
  check_extreme_sizes(input, *from, sizes);
}

}  // namespace
}  // namespace reaxis::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  reaxis::fuzz::check_pattern({data, size});
  return 0;
}
