#include "reaxis/arithmetic.hpp"

#include <nanobind/stl/complex.h>

#include "binding/binding.hpp"

namespace reaxis::python {

void bind_arithmetic(nb::module_& module) {
  nb::class_<Arithmetic>(module, "Arithmetic")
      .def(nb::init<std::complex<double>, std::complex<double>, bool>(), nb::arg("alpha"),
           nb::arg("beta"), nb::arg("conj"));
}

}  // namespace reaxis::python
