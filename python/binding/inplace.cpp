#include "reaxis/inplace.hpp"

#include "binding/binding.hpp"

namespace reaxis::python {

using namespace nb::literals;

void bind_inplace(nb::module_& module) {
  module.def(
      "permute_inplace",
      [](const View& tensor, const Dims& axes, int threads) {
        permute_inplace(tensor, axes, threads);
      },
      "tensor"_a, "axes"_a, "threads"_a, WithoutGil());
  module.def(
      "inplace_scratch_bytes",
      [](const View& tensor, const Dims& axes, int threads) {
        return inplace_scratch_bytes(tensor, axes, threads);
      },
      "tensor"_a, "axes"_a, "threads"_a);
}

}  // namespace reaxis::python
