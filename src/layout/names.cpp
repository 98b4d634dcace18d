#include "layout/names.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "reaxis/layout.hpp"

namespace reaxis {
namespace layout {
namespace {

constexpr NamedLayout kNamedLayouts[] = {
    {"ND", "...", 2},
    {"NCHW", "nchw", 0},
    {"NHWC", "nhwc", 1},
    {"HWCN", "hwcn", 16},
    {"NCDHW", "ncdhw", 30},
    {"NDHWC", "ndhwc", 27},
    {"DHWCN", "dhwcn", 31},
    {"NC", "nc", 35},
    {"NCL", "ncl", 47},
    {"FRACTAL_NZ", "...KM16m*k", 29, "NZ"},
    {"FRACTAL_NZ_C0_2", "...KM16m2k", 52},
    {"FRACTAL_NZ_C0_4", "...KM16m4k", 53},
    {"FRACTAL_NZ_C0_8", "...KM16m8k", 54},
    {"FRACTAL_NZ_C0_16", "...KM16m16k", 50},
    {"FRACTAL_NZ_C0_32", "...KM16m32k", 51},
    {"FRACTAL_ZN", "...MK16k*m"},
    {"NC1HWC0", "nChw*c", 3, "5HD"},
    {"NC1HWC0_C04", "nChw4c", 12},
    {"NDC1HWC0", "ndChw*c", 32, "6HD"},
    {.name = "FRACTAL_Z",
     .tag = "(Chw)N16n*c",
     .acl_format = 4,
     .of_matrices = "(...M)K16k*m",
     .grouped = "(gIhw)O16o*i"},
    {.name = "FRACTAL_Z_3D", .tag = "(dChw)N16n*c", .acl_format = 33, .grouped = "(gdIhw)O16o*i"},
    {.name = "FRACTAL_Z_C04", .tag = "(Chw)N16n*c", .acl_format = 13, .by_pixels = "CN16n*c"},
};

// Further than this from every name, a text is not a slip of the hand.
constexpr int kMaxEditDistance = 3;
constexpr std::size_t kLongestComparedName = 40;

}  // namespace

const NamedLayout* find_named(std::string_view name) {
  std::string upper = to_upper(name);
  for (const std::string_view prefix : {"ACL_", "FORMAT_"}) {
    if (upper.starts_with(prefix)) upper.erase(0, prefix.size());
  }
  if (upper.empty()) return nullptr;
  for (const NamedLayout& named : kNamedLayouts) {
    const bool by_number =
        is_digit(name[0]) && named.acl_format && name == std::to_string(*named.acl_format);
    if (upper == named.name || upper == named.alias || by_number) return &named;
  }
  return nullptr;
}

std::string suggest_names(std::string_view name) {
  const bool is_number =
      !name.empty() && name.find_first_not_of("-0123456789") == std::string::npos;
  const std::string upper = to_upper(name.substr(0, kLongestComparedName));
  const auto distance_to = [&upper](const NamedLayout& named) {
    const int distance = edit_distance(upper, named.name);
    if (named.alias.empty()) return distance;
    return std::min(distance, edit_distance(upper, named.alias));
  };
  int nearest = kMaxEditDistance + 1;
  for (const NamedLayout& named : kNamedLayouts) nearest = std::min(nearest, distance_to(named));
  const bool near = !is_number && nearest <= kMaxEditDistance && 2 * nearest <= std::ssize(upper);

  std::string names;
  for (const NamedLayout& named : kNamedLayouts) {
    if ((near && distance_to(named) > nearest) || (is_number && !named.acl_format)) continue;
    names += concat(names.empty() ? "" : ", ", named.name);
    if (is_number && named.acl_format) names += concat(" ", *named.acl_format);
  }
  if (is_number) return "ACL's numbers are " + names;
  return concat(near ? "the nearest are " : "the names are ", names,
                ". Distinct capitals such as BSHD, or a tag such as nChw16c, are a layout too");
}

}  // namespace layout

std::vector<std::string> layout_names() {
  std::vector<std::string> names;
  for (const layout::NamedLayout& named : layout::kNamedLayouts) names.emplace_back(named.name);
  return names;
}

}  // namespace reaxis
