// The one description behind every layout, and the tags that spell it.
//
//   nhwc            one letter per logical axis, slowest first
//   OIhw16i16o      then the blocks: a size and the axis that it is cut from
//   nChw*c          a block of C0
//   (Chw)N16n*c     parentheses join factors into one axis of the storage shape
//   ...KM16m*k      any number of leading axes
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reaxis/layout.hpp"

namespace reaxis::detail {

struct Blocking {
  /// As `Factor::axis`: the axes that "..." stands for.
  static constexpr int kLeadingAxes = -1;
  /// As `Factor::block`: what is left of the axis once its blocks are cut off.
  static constexpr Index kOuter = 0;
  static constexpr Index kC0 = -1;

  struct Factor {
    /// A position in `letters`.
    int axis;
    Index block;
    /// Whether it is in parentheses, and whether it is the first there.
    bool grouped;
    bool opens_group;
  };

  /// The tag in its usual spelling: the letters of blocked axes in capitals.
  std::string tag;
  /// The logical axes in natural order, and the alphabet that they are taken from. Letters of no
  /// alphabet are sorted.
  std::string letters;
  std::string_view alphabet;
  bool has_leading_axes = false;
  /// In storage order, slowest first. Blocks come last.
  std::vector<Factor> factors;

  /// What the factors cannot say: the tensor is first folded into another, which `held` stores.
  enum class Fold : std::uint8_t {
    none,
    /// The groups of a filter lie along the diagonals of larger filters.
    groups,
    /// H, W and 4 channels are one axis.
    pixels,
  };
  Fold fold = Fold::none;
  Index groups = 1;
  std::shared_ptr<const Blocking> held;
  /// What the layout's name means for a tensor whose axes have no names, if that differs.
  std::shared_ptr<const Blocking> of_matrices;

  /// Empty if the text is not a tag. Case matters only for letters of no alphabet.
  static std::optional<Blocking> parse(std::string_view text);

  static const Blocking& of(const Layout& layout) { return *layout.blocking_; }

  [[nodiscard]] bool is_plain() const { return factors.back().block == kOuter; }
  [[nodiscard]] bool has_open_c0() const { return factors.back().block == kC0; }
  [[nodiscard]] bool has_natural_order() const { return !alphabet.empty() || letters.empty(); }
  /// Axes are matched by their place in natural order, so OIHW is NCHW; but NCW is not CHW.
  [[nodiscard]] bool has_axes_of(const Blocking& other) const {
    const bool by_letter =
        alphabet == other.alphabet || !has_natural_order() || !other.has_natural_order();
    return by_letter ? letters == other.letters : letters.size() == other.letters.size();
  }
};

}  // namespace reaxis::detail
