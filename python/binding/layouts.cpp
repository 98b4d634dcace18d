#include "binding/binding.hpp"

namespace reaxis::python {

void bind_layouts(nb::module_& /*module*/) {}

}  // namespace reaxis::python
