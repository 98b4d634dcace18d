#include "layout/storage.hpp"

#include <algorithm>

#include "core/checks.hpp"
#include "core/integer.hpp"
#include "core/text.hpp"
#include "layout/filter_layouts.hpp"

namespace reaxis::layout {
namespace {

using detail::Blocking;

// Ascend's cube unit reads rows of 32 bytes.
constexpr Index kC0Bits = 256;

// CANN gives the name FRACTAL_Z to two layouts: that of a filter (N, C, H, W), and, when the tensor
// comes from ND, that of a stack of C x N matrices.
const Blocking& form_of(const Layout& layout, const Layout* partner, int rank) {
  const Blocking& own = Blocking::of(layout);
  const bool axes_unnamed =
      partner == nullptr || Blocking::of(*partner).of_matrices || partner->takes_any_rank();
  const bool fits_filter =
      rank == std::ssize(own.letters) && (partner == nullptr || !partner->names_no_axes());
  const Blocking& form = own.of_matrices && axes_unnamed && !fits_filter ? *own.of_matrices : own;
  if (form.has_leading_axes ? rank < std::ssize(form.letters) : rank != std::ssize(form.letters)) {
    refuse("layout ", layout, " needs a tensor of rank ", form.letters.size(),
           form.has_leading_axes ? " or more" : "", ", but this one has rank ", rank);
  }
  return form.held ? *form.held : form;
}

}  // namespace

Index c0_for(const Layout& layout, DType dtype) {
  if (!Blocking::of(layout).has_open_c0() || layout.c0()) return layout.c0().value_or(0);
  check_dtype(dtype);
  if (dtype.bits == 0 || kC0Bits % dtype.bits != 0) {
    refuse("pass c0 for layout ", layout, ": its default is 32 bytes, which ", dtype,
           " elements do not fill evenly");
  }
  return kC0Bits / dtype.bits;
}

Index c0_of_stored(const Layout& layout, const Dims& stored, const char* name) {
  if (!Blocking::of(layout).has_open_c0() || layout.c0()) return layout.c0().value_or(0);
  if (stored.empty() || stored.back() < 1 || stored.back() > kMaxBlock) {
    refuse(name, " has shape ", stored, ", but the last extent of ", layout,
           " is C0, which must be from 1 to ", kMaxBlock);
  }
  return stored.back();
}

int logical_rank(const Layout& layout, const Dims& stored, const char* name) {
  const Blocking& blocking = Blocking::of(layout);
  int least = 0;
  for (const Blocking::Factor& factor : blocking.factors) {
    if (factor.grouped) {
      refuse("pass shape: the logical shape cannot be inferred from the storage shape ", stored,
             " of ", layout, ", which joins several axes into one");
    }
    if (factor.axis != Blocking::kLeadingAxes) ++least;
  }
  if (blocking.has_leading_axes ? stored.size() < least : stored.size() != least) {
    refuse(name, " has shape ", stored, " of rank ", stored.size(), ", but ", layout,
           " is stored with rank ", least, blocking.has_leading_axes ? " or more" : "");
  }
  return static_cast<int>(blocking.letters.size()) + stored.size() - least;
}

Storage::Storage(const Layout& layout, const Layout* partner, int rank, Index c0)
    : layout_(layout), c0_(c0), blocking_(form_of(layout, partner, rank)) {
  const auto named = static_cast<int>(blocking_.letters.size());
  const int leading = blocking_.has_leading_axes ? rank - named : 0;
  blocks_.resize(leading + named, 1);
  int stored_axis = -1;
  for (const Blocking::Factor& factor : blocking_.factors) {
    if (factor.opens_group) ++stored_axis;
    const auto add = [&](int axis, Index block) {
      if (!factor.grouped) ++stored_axis;
      digits_.push_back({axis, stored_axis, block});
      if (block != Blocking::kOuter) blocks_[axis] = element_count({blocks_[axis], block});
    };
    if (factor.axis == Blocking::kLeadingAxes) {
      for (int axis = 0; axis < leading; ++axis) add(axis, Blocking::kOuter);
    } else {
      add(leading + factor.axis, factor.block == Blocking::kC0 ? c0 : factor.block);
    }
  }
}

Index Storage::extent_of(const Digit& digit, const Dims& held) const {
  if (digit.block != Blocking::kOuter) return digit.block;
  return ceil_div(held[digit.axis], blocks_[digit.axis]);
}

Dims Storage::shape_for(const Dims& logical) const {
  static_cast<void>(element_count(logical));
  const Dims held = folded_shape(layout_, logical, c0_);
  Dims stored = Dims::filled(digits_.empty() ? 0 : digits_.back().stored_axis + 1, 1);
  for (const Digit& digit : digits_) {
    Index& extent = stored[digit.stored_axis];
    extent = element_count({extent, extent_of(digit, held)});
  }
  static_cast<void>(element_count(stored));
  return stored;
}

detail::Regrouping Storage::regrouping() const {
  detail::Regrouping regrouping;
  regrouping.from.resize(blocks_.size());
  for (const Digit& digit : digits_) {
    const auto factor = static_cast<int>(regrouping.factors.size());
    regrouping.factors.emplace_back();
    if (digit.block != Blocking::kOuter) regrouping.factors.back().extent = digit.block;
    regrouping.from[digit.axis].push_back(factor);
    regrouping.to.resize(digit.stored_axis + 1);
    regrouping.to.back().push_back(factor);
  }
  return regrouping;
}

Dims Storage::padded_logical_shape(const Dims& stored) const {
  Dims logical = blocks_;
  for (const Digit& digit : digits_) {
    if (digit.block != Blocking::kOuter) continue;
    logical[digit.axis] = element_count({blocks_[digit.axis], stored[digit.stored_axis]});
  }
  return logical;
}

// "K = 70 in blocks of 16"
std::string Storage::describe(int stored_axis, const Dims& logical) const {
  const int leading = logical.size() - static_cast<int>(blocking_.letters.size());
  std::string text;
  for (const Digit& digit : digits_) {
    if (digit.stored_axis != stored_axis) continue;
    const std::string axis = digit.axis < leading
                                 ? concat("logical axis ", digit.axis)
                                 : concat(to_upper(blocking_.letters[digit.axis - leading]));
    if (!text.empty()) text += ", times ";
    if (digit.block != Blocking::kOuter) return concat("a block of ", axis);
    text += concat(axis, " = ", logical[digit.axis]);
    if (blocks_[digit.axis] > 1) text += concat(" in blocks of ", blocks_[digit.axis]);
  }
  return text;
}

void Storage::check(const Dims& stored, const Dims& logical, const char* name) const {
  const Dims expected = shape_for(logical);
  if (stored == expected) return;
  const std::string conflict = concat(name, " has shape ", stored, ", but ", layout_,
                                      " stores the logical shape ", logical, " as ", expected);
  if (stored.size() != expected.size()) {
    refuse(conflict, ": the rank is ", stored.size(), ", not ", expected.size());
  }
  // From the back: a wrong block explains a wrong count of blocks.
  int axis = stored.size() - 1;
  while (stored[axis] == expected[axis]) --axis;
  if (Blocking::of(layout_).held) refuse(conflict);
  refuse(conflict, ": axis ", axis, " (", describe(axis, logical), ") has extent ", stored[axis],
         ", not ", expected[axis]);
}

std::vector<AxisMap> Storage::maps(const TensorDesc& stored, const Dims& logical) const {
  const Dims held = folded_shape(layout_, logical, c0_);
  std::vector<AxisMap> all(held.size());
  Dims inner_positions = Dims::filled(held.size(), 1);
  Dims inner_elements = Dims::filled(stored.rank(), 1);
  for (auto digit = digits_.rbegin(); digit != digits_.rend(); ++digit) {
    const Index extent = extent_of(*digit, held);
    // The stride of an axis of extent 1 may be anything.
    if (extent == 1) continue;
    const Index stride = stored.strides[digit->stored_axis] * inner_elements[digit->stored_axis];
    Addressing& levels = all[digit->axis].levels;
    levels.insert(levels.begin(), {inner_positions[digit->axis], stride});
    inner_positions[digit->axis] *= extent;
    inner_elements[digit->stored_axis] *= extent;
  }
  for (int axis = 0; axis < held.size(); ++axis) all[axis].padded_extent = inner_positions[axis];
  return filter_maps(layout_, logical, c0_, std::move(all));
}

}  // namespace reaxis::layout
