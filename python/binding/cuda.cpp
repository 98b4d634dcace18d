#include "binding/binding.hpp"

namespace reaxis::python {

void bind_cuda(nb::module_& /*module*/) {}

}  // namespace reaxis::python
