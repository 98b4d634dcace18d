#include "binding/binding.hpp"

namespace reaxis::python {

void bind_inplace(nb::module_& /*module*/) {}

}  // namespace reaxis::python
