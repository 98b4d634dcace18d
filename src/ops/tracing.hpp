// Arithmetic on extents that may be symbols, and a regrouping as steps.
#pragma once

#include "layout/regrouping.hpp"
#include "reaxis/steps.hpp"

namespace reaxis::ops {

/// These add nothing to a trace where a number is 0 or 1 and changes nothing.
Extent operator+(const Extent& a, const Extent& b);
Extent operator-(const Extent& a, const Extent& b);
Extent operator*(const Extent& a, const Extent& b);
Extent operator/(const Extent& a, const Extent& b);
Extent product(const Extents& extents);

inline Extents extents_of(const Dims& dims) { return {dims.begin(), dims.end()}; }
Dims values_of(const Extents& extents);

/// A regrouping of a source of one shape, with the extent of every factor.
class Regrouped {
 public:
  /// Each group of the source may have one factor whose extent is not `known`. With `pads` it is
  /// rounded up.
  Regrouped(const detail::Regrouping& regrouping, std::vector<std::optional<Extent>> known,
            Extents shape, bool pads);
  /// With the extents that the regrouping itself knows.
  Regrouped(const detail::Regrouping& regrouping, Extents shape, bool pads);

  [[nodiscard]] const Factoring& factoring() const { return factoring_; }
  [[nodiscard]] Extents result_shape() const { return joined(factoring_.result); }

  /// From the source to a dense result.
  void forward(Steps& steps) const;
  /// From the result to the source, adding up its repeats. That may be a view.
  void backward(Steps& steps) const;

 private:
  [[nodiscard]] Extents extents_at(const std::vector<int>& factors) const;
  [[nodiscard]] Extents joined(const Factoring::Groups& groups) const;
  [[nodiscard]] std::vector<int> repeated() const;
  [[nodiscard]] bool is_padded() const;

  Factoring factoring_;
  Extents shape_;
  /// For each axis of the source, the zeros that complete it.
  Extents padding_;
};

std::vector<std::optional<Extent>> known_extents(const detail::Regrouping& regrouping);

/// The largest source that gives this result, each axis of which is one factor.
Extents largest_source(const detail::Regrouping& regrouping, const Extents& result_shape);

}  // namespace reaxis::ops
