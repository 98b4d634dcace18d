#include "binding/binding.hpp"

namespace reaxis::python {

void bind_tiling(nb::module_& /*module*/) {}

}  // namespace reaxis::python
