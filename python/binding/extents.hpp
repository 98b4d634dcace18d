// Extents between Python and C++, where they may be a tracer's symbols.
#pragma once

#include "binding/binding.hpp"
#include "reaxis/steps.hpp"

namespace reaxis::python {

/// An `int`, or else a symbol. The result must be destroyed under the GIL.
[[nodiscard]] Extent to_extent(nb::handle value);
[[nodiscard]] Extents to_extents(nb::handle values);
[[nodiscard]] std::vector<Extents> to_shapes(nb::handle shapes);

[[nodiscard]] nb::object to_python(const Extent& extent);
[[nodiscard]] nb::tuple to_python(const Extents& extents);
/// For each step a tuple: the name of a method of `Primitives`, and its arguments after the array.
/// `None` where there are no steps.
[[nodiscard]] nb::object to_python(const std::optional<Steps>& steps);

}  // namespace reaxis::python
