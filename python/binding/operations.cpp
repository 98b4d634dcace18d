// `Operation` for the package. Shapes are tuples, and a view's address is never used in lowering.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "binding/extents.hpp"
#include "reaxis/operation.hpp"
#include "reaxis/pack.hpp"
#include "reaxis/permute.hpp"

namespace reaxis::python {
namespace {

using namespace nb::literals;

void bind_makers(nb::class_<Operation>& operation) {
  operation
      .def_static(
          "permutation",
          [](const std::optional<Dims>& axes) {
            return axes ? Operation::permutation(*axes) : Operation::permutation();
          },
          "axes"_a.none(), "None reverses the axes.")
      .def_static(
          "pattern",
          [](std::string_view text, const std::vector<std::pair<std::string, Index>>& sizes,
             bool repeat, bool pad) {
            AxisSizes named;
            for (const auto& [name, extent] : sizes) named.push_back({name, extent});
            return Operation::pattern(text, std::move(named), {repeat, pad});
          },
          "text"_a, "sizes"_a = nb::tuple(), nb::kw_only(), "repeat"_a = false, "pad"_a = false)
      .def_static(
          "layout", [](const Conversion& conversion) { return Operation::layout(conversion); },
          "conversion"_a)
      .def_static("slice", Operation::slice, "axis"_a, "start"_a, "count"_a, "step"_a = 1)
      .def_static("pad", Operation::pad, "axis"_a, "before"_a, "after"_a, "between"_a = 0);
}

void bind_uses(nb::class_<Operation>& operation) {
  const nb::arg_v dtype = "dtype"_a.sig("...") = DType{};
  operation.def_prop_ro("splits", &Operation::splits)
      .def("result_shape",
           nb::overload_cast<const Dims&, DType>(&Operation::result_shape, nb::const_), "shape"_a,
           dtype, "`dtype` is the result's, and only decides a layout's open C0.")
      .def(
          "factoring",
          [](const Operation& self, nb::handle shape) { return self.factoring(to_extents(shape)); },
          "shape"_a)
      .def("axes", &Operation::axes, "rank"_a)
      .def(
          "run",
          [](const Operation& self, const View& src, const View& dst, int threads) {
            self.run(src, dst, {.threads = threads});
          },
          "src"_a, "dst"_a, "threads"_a = 0, WithoutGil());
}

}  // namespace

void bind_operations(nb::module_& module) {
  nb::class_<Factoring>(module, "Factoring")
      .def_ro("names", &Factoring::names)
      .def_prop_ro(
          "extents", [](const Factoring& self) { return to_python(self.extents); },
          nb::sig("def extents(self) -> tuple[typing.Any, ...]"))
      .def_ro("source", &Factoring::source)
      .def_ro("result", &Factoring::result);
  nb::class_<Operation> operation(module, "Operation");
  bind_makers(operation);
  bind_uses(operation);
  module.def(
      "pattern_sides",
      [](std::string_view pattern, bool repeat) {
        const PatternSides sides = pattern_sides(pattern, repeat);
        return std::pair(sides.left, sides.right);
      },
      "pattern"_a, "repeat"_a = false);
  module.def("reversed_pattern", reversed_pattern, "pattern"_a);
  module.def("pattern_takes_rank", pattern_takes_rank, "pattern"_a, "rank"_a);
  module.def(
      "named_around_star",
      [](std::string_view pattern) {
        const Packing packing(pattern);
        return std::pair(packing.leading, packing.trailing);
      },
      "pattern"_a);
  module.def("normalize_axes", normalize_axes, "axes"_a, "rank"_a);
  module.def("reversed_axes", reversed_axes, "rank"_a);
  module.def("inverse_axes", inverse_axes, "axes"_a);
  module.def("permuted_shape", permuted_shape, "shape"_a, "axes"_a);
}

}  // namespace reaxis::python
