// How a logical tensor lies in memory. docs/layouts.md draws each layout.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reaxis/dims.hpp"
#include "reaxis/dtype.hpp"

namespace reaxis {

namespace detail {
struct Blocking;
}

/// The limit on C0 and on each block of a tag.
inline constexpr Index kMaxBlock = Index{1} << 20;

/// An order of axes, some of which may be cut into blocks and padded with zeros.
class REAXIS_API Layout {
 public:
  /// `name` is one of `layout_names()`, an order of axes such as "HWNC", or a tag such as
  /// "nChw16c", in any case. `c0` is the width of the innermost block, where the name leaves it
  /// open.
  Layout(std::string_view name, std::optional<Index> c0 = {});
  Layout(const char* name, std::optional<Index> c0 = {}) : Layout(std::string_view(name), c0) {}
  Layout(const std::string& name, std::optional<Index> c0 = {})
      : Layout(std::string_view(name), c0) {}

  /// The usual spelling: "FRACTAL_NZ" for "nz".
  [[nodiscard]] const std::string& name() const { return name_; }
  /// The description behind the name: "nChw*c" for NC1HWC0, where * stands for C0.
  [[nodiscard]] const std::string& tag() const;
  /// The width of the innermost block, if the name or the constructor fixed it.
  [[nodiscard]] std::optional<Index> c0() const { return c0_; }
  /// Whether no axis is cut into blocks.
  [[nodiscard]] bool is_plain() const;

  /// Whether `other` is this layout in other letters, as OHWI is NHWC, and nChw16c is NC1HWC0 with
  /// a C0 of 16. A C0 that is left open matches any other that a name leaves open.
  [[nodiscard]] bool is_same_as(const Layout& other) const;

  /// The shape of the array that stores a tensor of the logical `shape`, which is in natural order:
  /// ..., M, K for FRACTAL_NZ, and N, C, D, H, W for the rest. An open C0 is 32 bytes of `dtype`.
  [[nodiscard]] Dims storage_shape(const Dims& shape, DType dtype) const;

  friend bool operator==(const Layout& a, const Layout& b) {
    return a.name_ == b.name_ && a.c0_ == b.c0_;
  }

 private:
  friend struct detail::Blocking;

  std::string name_;
  std::shared_ptr<const detail::Blocking> blocking_;
  std::optional<Index> c0_;
};

[[nodiscard]] inline std::string to_string(const Layout& layout) { return layout.name(); }

/// The layouts that have a name, as opposed to a tag.
[[nodiscard]] REAXIS_API std::vector<std::string> layout_names();

}  // namespace reaxis
