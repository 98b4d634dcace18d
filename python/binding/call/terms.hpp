// The arithmetic that may ride on an operation, as the caller gave it.
#pragma once

#include <complex>
#include <optional>
#include <string>
#include <vector>

#include "binding/call/element.hpp"
#include "reaxis/arithmetic.hpp"

namespace reaxis::python {

/// An axis of the result, the extents of its factors, and which of those the channels run along.
/// There are no factors if the channels are the whole axis.
struct Channels {
  Index axis = 0;
  Extents factors{};
  Index position = 0;
};

/// `alpha * conj?(x) * scale[c] + offset[c] + beta * out`
struct Terms {
  std::complex<double> alpha = 1;
  std::complex<double> beta = 0;
  bool conj = false;
  /// One value for each position, one for all, or none.
  std::vector<double> scale{};
  std::vector<double> offset{};
  /// Where c runs: a place, or else the name of a pattern's axis, or else nowhere.
  std::optional<Channels> channels{};
  std::optional<std::string> channel_name{};
  /// Null, or a dict of the terms that a tracer stands in for. Their fields hold only examples.
  nb::object traced{};

  [[nodiscard]] bool has_tables() const { return !scale.empty() || !offset.empty(); }
  /// Refuses types for which it is not defined.
  void check(const Element& source, const Element& result) const;
  /// The scale and the offset for a result.
  [[nodiscard]] PerChannel tables(const TensorDesc& result,
                                  const std::optional<Channels>& where) const;
};

/// Null where the caller gave none.
struct GivenTerms {
  nb::handle alpha, beta, conj, scale, offset, channel_axis;

  /// False if each is plainly its default.
  [[nodiscard]] bool any() const;
};

/// Empty if they ask for nothing. With `takes_names`, the channel axis may be a name.
[[nodiscard]] std::optional<Terms> as_terms(const GivenTerms& given, bool takes_names);

}  // namespace reaxis::python
