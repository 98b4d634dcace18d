#include "reaxis/arithmetic.hpp"

#include <nanobind/stl/complex.h>
#include <nanobind/stl/vector.h>

#include "binding/binding.hpp"

namespace reaxis::python {

using namespace nb::literals;

void bind_arithmetic(nb::module_& module) {
  nb::class_<PerChannel>(module, "PerChannel")
      .def(nb::init<const View&, Index, const std::vector<double>&, const std::vector<double>&>(),
           "dst"_a, "axis"_a, "scale"_a, "offset"_a);
  nb::class_<Arithmetic>(module, "Arithmetic")
      .def(nb::init<std::complex<double>, std::complex<double>, bool, const PerChannel*>(),
           "alpha"_a, "beta"_a, "conj"_a, "channels"_a.none() = nb::none(), nb::keep_alive<1, 5>());
  module.def("check_arithmetic", check_arithmetic, "src"_a, "dst"_a, "arithmetic"_a);
}

}  // namespace reaxis::python
