#include "binding/binding.hpp"

namespace reaxis::python {

void bind_files(nb::module_& /*module*/) {}

}  // namespace reaxis::python
