// The one description behind every layout, and the tags that spell it.
//
//   nhwc            one letter per logical axis, slowest first
//   OIhw16i16o      then the blocks: a size and the axis that it is cut from
//   nChw*c          a block of C0
//   (Chw)N16n*c     parentheses join factors into one axis of the storage shape
//   ...KM16m*k      any number of leading axes
#pragma once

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
  /// The logical axes in natural order, and the alphabet that they are taken from.
  std::string letters;
  std::string_view alphabet;
  bool has_leading_axes = false;
  /// In storage order, slowest first. Blocks come last.
  std::vector<Factor> factors;

  /// Empty if the text is not a tag. Case does not matter.
  static std::optional<Blocking> parse(std::string_view text);

  static const Blocking& of(const Layout& layout) { return *layout.blocking_; }

  [[nodiscard]] bool is_plain() const { return factors.back().block == kOuter; }
  [[nodiscard]] bool has_open_c0() const { return factors.back().block == kC0; }
  /// Axes are matched by their place in natural order, so OIHW is NCHW; but NCW is not CHW.
  [[nodiscard]] bool has_axes_of(const Blocking& other) const {
    return alphabet == other.alphabet ? letters == other.letters
                                      : letters.size() == other.letters.size();
  }
};

}  // namespace reaxis::detail
