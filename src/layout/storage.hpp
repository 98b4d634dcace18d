#pragma once

#include <optional>
#include <string>
#include <vector>

#include "layout/axis_maps.hpp"
#include "layout/blocking.hpp"
#include "layout/regrouping.hpp"
#include "reaxis/view.hpp"

namespace reaxis::layout {

/// The layout's own C0, or else 32 bytes of `dtype`. 0 for a plain layout.
Index c0_for(const Layout& layout, DType dtype);

/// The layout's own C0, or else the last extent of the array `name` that is stored in it.
Index c0_of_stored(const Layout& layout, const Dims& stored, const char* name);

/// The rank of the logical tensor in a stored array. Throws where the storage shape hides it.
int logical_rank(const Layout& layout, const Dims& stored, const char* name);

/// A layout with its rank and C0 settled.
class Storage {
 public:
  /// `partner` is the other side of the conversion, if any: it decides FRACTAL_Z's form.
  Storage(const Layout& layout, const Layout* partner, int rank, Index c0);

  /// Logical shapes are in natural order.
  [[nodiscard]] Dims shape_for(const Dims& logical) const;
  /// From the logical tensor to its storage.
  [[nodiscard]] detail::Regrouping regrouping() const;
  /// The largest logical shape that is stored with this shape. No storage axis may join factors.
  [[nodiscard]] Dims padded_logical_shape(const Dims& stored) const;
  /// Throws unless the array `name` has the storage shape of `logical`.
  void check(const Dims& stored, const Dims& logical, const char* name) const;

  /// Where each position of each logical axis lies in a checked, non-empty array.
  [[nodiscard]] std::vector<AxisMap> maps(const TensorDesc& stored, const Dims& logical) const;

 private:
  struct Digit {
    int axis;
    int stored_axis;
    /// `Blocking::kOuter`, or the extent.
    Index block;
  };

  [[nodiscard]] Index extent_of(const Digit& digit, const Dims& held) const;
  [[nodiscard]] std::string describe(int stored_axis, const Dims& logical) const;

  const Layout& layout_;
  Index c0_;
  /// These describe the tensor that holds the logical one, which is itself unless it is folded.
  const detail::Blocking& blocking_;
  std::vector<Digit> digits_;
  Dims blocks_;
};

}  // namespace reaxis::layout
