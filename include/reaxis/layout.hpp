// How a logical tensor lies in memory. docs/layouts.md draws each layout.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reaxis/view.hpp"

namespace reaxis {

namespace detail {
struct Blocking;
}

/// The limit on C0 and on each block of a tag.
inline constexpr Index kMaxBlock = Index{1} << 20;

/// An order of axes, some of which may be cut into blocks and padded with zeros.
class REAXIS_API Layout {
 public:
  /// `name` is one of `layout_names()`, ACL's number for one such as "29", an order of axes such as
  /// "HWNC", or a tag such as "nChw16c", in any case; or any distinct capitals. `c0` is the width
  /// of the innermost block, where the name leaves it open. `groups` is for the filter of a grouped
  /// convolution in FRACTAL_Z or FRACTAL_Z_3D, and can also be spelled "FRACTAL_Z_G4".
  Layout(std::string_view name, std::optional<Index> c0 = {}, std::optional<Index> groups = {});
  Layout(const char* name, std::optional<Index> c0 = {}, std::optional<Index> groups = {})
      : Layout(std::string_view(name), c0, groups) {}
  Layout(const std::string& name, std::optional<Index> c0 = {}, std::optional<Index> groups = {})
      : Layout(std::string_view(name), c0, groups) {}

  /// The usual spelling: "FRACTAL_NZ" for "nz".
  [[nodiscard]] const std::string& name() const { return name_; }
  /// The name with any groups, such as "FRACTAL_Z_G4". With `c0()`, it gives this layout back.
  [[nodiscard]] std::string full_name() const;
  /// The description behind the name: "nChw*c" for NC1HWC0, where * stands for C0. The full name
  /// where no tag can describe the layout.
  [[nodiscard]] const std::string& tag() const;
  /// The width of the innermost block, if the name or the constructor fixed it.
  [[nodiscard]] std::optional<Index> c0() const { return c0_; }
  [[nodiscard]] Index groups() const;
  /// The value of `aclFormat`, if the name has one.
  [[nodiscard]] std::optional<int> acl_format() const;

  /// Whether no axis is cut into blocks.
  [[nodiscard]] bool is_plain() const;
  /// Whether the name leaves C0 to the constructor or the element type.
  [[nodiscard]] bool has_open_c0() const;
  /// Whether it takes any number of leading axes, as ND and FRACTAL_NZ do.
  [[nodiscard]] bool takes_any_rank() const;
  /// Whether it says nothing of the axes: ND.
  [[nodiscard]] bool names_no_axes() const;
  /// Whether a storage axis holds several logical ones, so that the way back needs the shape.
  [[nodiscard]] bool joins_axes() const;

  /// The plain layout with these axes in natural order, for a tensor of this rank: NCHW for
  /// NC1HWC0, and ND for FRACTAL_NZ.
  [[nodiscard]] Layout natural_order(int rank) const;

  /// Whether `other` is this layout in other letters, as OHWI is NHWC, and nChw16c is NC1HWC0 with
  /// a C0 of 16. A C0 that is left open matches any other that a name leaves open.
  [[nodiscard]] bool is_same_as(const Layout& other) const;

  /// The shape of the array that stores a tensor of the logical `shape`, which is in natural order:
  /// ..., M, K for FRACTAL_NZ, and N, C, D, H, W for the rest. An open C0 is 32 bytes of `dtype`.
  [[nodiscard]] Dims storage_shape(const Dims& shape, DType dtype) const;

  friend bool operator==(const Layout& a, const Layout& b) {
    return a.name_ == b.name_ && a.c0_ == b.c0_ && a.groups() == b.groups();
  }

 private:
  friend struct detail::Blocking;

  std::string name_;
  std::shared_ptr<const detail::Blocking> blocking_;
  std::optional<Index> c0_;
};

[[nodiscard]] inline std::string to_string(const Layout& layout) { return layout.full_name(); }

/// The layouts that have a name, as opposed to a tag.
[[nodiscard]] REAXIS_API std::vector<std::string> layout_names();

/// The 4-bit elements that the items of `packed` hold along its last axis, lowest nibble first.
/// Throws unless that axis is contiguous. `name` is how the message refers to the tensor.
[[nodiscard]] REAXIS_API TensorDesc as_nibbles(const TensorDesc& packed, const char* name);

/// The shape of the array of `item` elements that holds 4-bit elements of this shape.
[[nodiscard]] REAXIS_API Dims packed_shape(const Dims& nibbles, DType item);

}  // namespace reaxis
