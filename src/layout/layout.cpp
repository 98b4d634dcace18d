#include "reaxis/layout.hpp"

#include <algorithm>
#include <charconv>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "layout/blocking.hpp"
#include "layout/names.hpp"
#include "layout/storage.hpp"

namespace reaxis {
namespace {

using detail::Blocking;
using layout::NamedLayout;

std::shared_ptr<const Blocking> parsed(std::string_view tag) {
  return tag.empty() ? nullptr : std::make_shared<const Blocking>(*Blocking::parse(tag));
}

// Takes the end off "FRACTAL_Z_G4".
std::optional<Index> take_groups(std::string_view& name) {
  const std::size_t mark = name.rfind('_');
  if (mark == std::string_view::npos || to_upper(name.substr(mark, 2)) != "_G") return std::nullopt;
  Index groups = 0;
  const char* end = name.data() + name.size();
  const auto [stop, error] = std::from_chars(name.data() + mark + 2, end, groups);
  if (stop != end || error != std::errc()) return std::nullopt;
  name = name.substr(0, mark);
  return groups;
}

void add_folds(Blocking& blocking, const NamedLayout& named, Index groups) {
  if (groups > 1) {
    blocking.fold = Blocking::Fold::groups;
    blocking.groups = groups;
    blocking.held = parsed(named.grouped);
    blocking.tag = concat(named.name, "_G", groups);
  } else if (!named.by_pixels.empty()) {
    blocking.fold = Blocking::Fold::pixels;
    blocking.held = parsed(named.by_pixels);
    blocking.tag = named.name;
  } else {
    blocking.of_matrices = parsed(named.of_matrices);
  }
}

}  // namespace

Layout::Layout(std::string_view name, std::optional<Index> c0, std::optional<Index> groups)
    : c0_(c0) {
  const std::string_view given = name;
  const std::optional<Index> spelled = take_groups(name);
  const NamedLayout* named = layout::find_named(name);
  std::optional<Blocking> blocking = Blocking::parse(named != nullptr ? named->tag : name);
  if (!blocking) refuse("unknown layout ", quote(given), "; ", layout::suggest_names(given));
  name_ = named != nullptr       ? std::string(named->name)
          : blocking->is_plain() ? to_upper(blocking->tag)
                                 : blocking->tag;

  if (groups && spelled && groups != spelled) {
    refuse("groups is ", *groups, ", but layout ", quote(given), " fixes it at ", *spelled);
  }
  const Index count = groups.value_or(spelled.value_or(1));
  if (count < 1) refuse("groups must be at least 1, not ", count);
  if (count > 1 && (named == nullptr || named->grouped.empty())) {
    refuse("groups is ", count, ", but layout ", name_,
           " has none: only FRACTAL_Z and FRACTAL_Z_3D do");
  }
  if (named != nullptr) add_folds(*blocking, *named, count);
  blocking_ = std::make_shared<const Blocking>(std::move(*blocking));

  if (c0 && is_plain()) refuse("c0 is ", *c0, ", but layout ", name_, " has no blocks");
  if (c0 && (*c0 < 1 || *c0 > kMaxBlock)) refuse("c0 must be from 1 to ", kMaxBlock, ", not ", *c0);
  if (is_plain() || has_open_c0()) return;
  c0_ = blocking_->factors.back().block;
  if (c0 && c0 != c0_) refuse("c0 is ", *c0, ", but layout ", name_, " fixes it at ", *c0_);
}

std::string Layout::full_name() const { return groups() > 1 ? tag() : name_; }

Index Layout::groups() const { return blocking_->groups; }

std::optional<int> Layout::acl_format() const {
  const NamedLayout* named = layout::find_named(name_);
  return named != nullptr ? named->acl_format : std::nullopt;
}

const std::string& Layout::tag() const { return blocking_->tag; }

bool Layout::is_plain() const { return blocking_->is_plain(); }

bool Layout::has_open_c0() const { return blocking_->has_open_c0(); }

bool Layout::takes_any_rank() const { return blocking_->has_leading_axes; }

bool Layout::names_no_axes() const { return blocking_->letters.empty(); }

bool Layout::joins_axes() const {
  return std::ranges::any_of(blocking_->factors, &Blocking::Factor::grouped);
}

Layout Layout::natural_order(int rank) const {
  const bool named = !takes_any_rank() && rank == std::ssize(blocking_->letters);
  return named ? to_upper(blocking_->letters) : "ND";
}

bool Layout::is_same_as(const Layout& other) const {
  const Blocking& theirs = *other.blocking_;
  const bool open = blocking_->has_open_c0() && theirs.has_open_c0() && !(c0_ && other.c0_);
  // The innermost block is left to the comparison of C0.
  const auto same = [this](const Blocking::Factor& a, const Blocking::Factor& b) {
    return a.axis == b.axis && a.grouped == b.grouped && a.opens_group == b.opens_group &&
           (a.block == b.block || &a == &blocking_->factors.back());
  };
  return is_plain() == other.is_plain() && (open || c0_ == other.c0_) &&
         blocking_->has_axes_of(theirs) && blocking_->fold == theirs.fold &&
         groups() == other.groups() &&
         std::equal(blocking_->factors.begin(), blocking_->factors.end(), theirs.factors.begin(),
                    theirs.factors.end(), same);
}

Dims Layout::storage_shape(const Dims& shape, DType dtype) const {
  const layout::Storage storage(*this, nullptr, shape.size(), layout::c0_for(*this, dtype));
  return storage.shape_for(shape);
}

}  // namespace reaxis
