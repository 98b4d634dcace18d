#include "binding/threads.hpp"

#include <cstdlib>

#include "binding/package.hpp"
#include "reaxis/runtime.hpp"

namespace reaxis::python {
namespace {

// By the caller, or for a worker. The GIL guards it.
bool is_count_chosen = false;

// A worker learns what it is only after it has started, and so cannot be asked just once.
bool in_loader_worker() {
  const nb::object module =
      nb::borrow(PyDict_GetItem(PyImport_GetModuleDict(), "torch.utils.data"_name.ptr()));
  if (!module || !PyModule_Check(module.ptr())) return false;
  // It may still be being imported.
  const nb::object function =
      nb::borrow(PyDict_GetItem(PyModule_GetDict(module.ptr()), "get_worker_info"_name.ptr()));
  return function && !invoke(function).is_none();
}

}  // namespace

void adapt_threads() {
  if (is_count_chosen || !in_loader_worker()) return;
  is_count_chosen = true;
  const char* const asked = std::getenv("REAXIS_NUM_THREADS");
  if (asked == nullptr || *asked == 0) set_num_threads(1);
}

void bind_threads(nb::module_& module) {
  module.def("num_threads", [] {
    adapt_threads();
    return num_threads();
  });
  module.def(
      "set_num_threads",
      [](int threads) {
        set_num_threads(threads);
        is_count_chosen = threads != 0;
      },
      nb::arg("threads"));
}

}  // namespace reaxis::python
