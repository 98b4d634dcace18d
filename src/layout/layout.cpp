#include "reaxis/layout.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "layout/blocking.hpp"
#include "layout/storage.hpp"

namespace reaxis {
namespace {

using detail::Blocking;

struct NamedLayout {
  std::string_view name;
  std::string_view tag;
  std::string_view alias{};
};

constexpr NamedLayout kNamedLayouts[] = {
    {"ND", "..."},
    {"NCHW", "nchw"},
    {"NHWC", "nhwc"},
    {"HWCN", "hwcn"},
    {"NCDHW", "ncdhw"},
    {"NDHWC", "ndhwc"},
    {"DHWCN", "dhwcn"},
    {"FRACTAL_NZ", "...KM16m*k", "NZ"},
    {"FRACTAL_NZ_C0_2", "...KM16m2k"},
    {"FRACTAL_NZ_C0_4", "...KM16m4k"},
    {"FRACTAL_NZ_C0_8", "...KM16m8k"},
    {"FRACTAL_NZ_C0_16", "...KM16m16k"},
    {"FRACTAL_NZ_C0_32", "...KM16m32k"},
    {"NC1HWC0", "nChw*c", "5HD"},
    {"NDC1HWC0", "ndChw*c", "6HD"},
    {"FRACTAL_Z", "(Chw)N16n*c"},
    {"FRACTAL_Z_3D", "(dChw)N16n*c"},
};

// Further than this from every name, a text is not a slip of the hand.
constexpr int kMaxEditDistance = 3;
constexpr std::size_t kLongestComparedName = 40;

const NamedLayout* find_named(std::string_view name) {
  constexpr std::string_view kAclPrefix = "ACL_FORMAT_";
  std::string upper = to_upper(name);
  if (upper.starts_with(kAclPrefix)) upper.erase(0, kAclPrefix.size());
  for (const NamedLayout& named : kNamedLayouts) {
    if (upper == named.name || (upper == named.alias && !upper.empty())) return &named;
  }
  return nullptr;
}

[[noreturn]] void refuse_unknown(std::string_view name) {
  const std::string upper = to_upper(name.substr(0, kLongestComparedName));
  const auto distance_to = [&upper](const NamedLayout& named) {
    const int distance = edit_distance(upper, named.name);
    if (named.alias.empty()) return distance;
    return std::min(distance, edit_distance(upper, named.alias));
  };
  int nearest = kMaxEditDistance + 1;
  for (const NamedLayout& named : kNamedLayouts) nearest = std::min(nearest, distance_to(named));
  const bool near = nearest <= kMaxEditDistance && 2 * nearest <= std::ssize(upper);

  std::string names;
  for (const NamedLayout& named : kNamedLayouts) {
    if (near && distance_to(named) > nearest) continue;
    names += concat(names.empty() ? "" : ", ", named.name);
  }
  refuse("unknown layout ", quote(name), near ? "; the nearest are " : "; the names are ", names,
         ". An order of axes such as CHWN, or a tag such as nChw16c, is a layout too");
}

}  // namespace

Layout::Layout(std::string_view name, std::optional<Index> c0) : c0_(c0) {
  const NamedLayout* named = find_named(name);
  std::optional<Blocking> parsed = Blocking::parse(named != nullptr ? named->tag : name);
  if (!parsed) refuse_unknown(name);
  blocking_ = std::make_shared<const Blocking>(std::move(*parsed));
  name_ = named != nullptr ? std::string(named->name) : is_plain() ? to_upper(tag()) : tag();

  if (c0 && is_plain()) refuse("c0 is ", *c0, ", but layout ", name_, " has no blocks");
  if (c0 && (*c0 < 1 || *c0 > kMaxBlock)) refuse("c0 must be from 1 to ", kMaxBlock, ", not ", *c0);
  if (is_plain() || blocking_->has_open_c0()) return;
  c0_ = blocking_->factors.back().block;
  if (c0 && c0 != c0_) refuse("c0 is ", *c0, ", but layout ", name_, " fixes it at ", *c0_);
}

const std::string& Layout::tag() const { return blocking_->tag; }

bool Layout::is_plain() const { return blocking_->is_plain(); }

bool Layout::is_same_as(const Layout& other) const {
  const Blocking& theirs = *other.blocking_;
  const bool open = blocking_->has_open_c0() && theirs.has_open_c0() && !(c0_ && other.c0_);
  // The innermost block is left to the comparison of C0.
  const auto same = [this](const Blocking::Factor& a, const Blocking::Factor& b) {
    return a.axis == b.axis && a.grouped == b.grouped && a.opens_group == b.opens_group &&
           (a.block == b.block || &a == &blocking_->factors.back());
  };
  return is_plain() == other.is_plain() && (open || c0_ == other.c0_) &&
         blocking_->has_axes_of(theirs) &&
         std::equal(blocking_->factors.begin(), blocking_->factors.end(), theirs.factors.begin(),
                    theirs.factors.end(), same);
}

Dims Layout::storage_shape(const Dims& shape, DType dtype) const {
  const layout::Storage storage(*this, nullptr, shape.size(), layout::c0_for(*this, dtype));
  return storage.shape_for(shape);
}

std::vector<std::string> layout_names() {
  std::vector<std::string> names;
  for (const NamedLayout& named : kNamedLayouts) names.emplace_back(named.name);
  return names;
}

}  // namespace reaxis
