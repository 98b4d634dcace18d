#include "binding/threads.hpp"

#include <dlfcn.h>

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

// A spinning team would hinder the threads of any other BLAS, such as that of NumPy's wheels.
bool numpy_uses_openmp() {
  return blas_symbol("MKL_Get_Max_Threads") != nullptr || blas_symbol("GOMP_parallel") != nullptr;
}

detail::TeamUse team_use_for_numpy = detail::TeamUse::never;

}  // namespace

void* blas_symbol(const char* name) {
  Dl_info info;
  const nb::object ndarray = nb::module_::import_("numpy").attr("ndarray");
  void* const numpy =
      dladdr(ndarray.ptr(), &info) != 0 ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (numpy == nullptr) return nullptr;
  void* const symbol = dlsym(numpy, name);
  dlclose(numpy);
  return symbol;
}

void share_threads(bool of_torch) {
  detail::use_openmp_team(of_torch ? detail::TeamUse::always : team_use_for_numpy);
}

void adapt_threads() {
  if (is_count_chosen || !in_loader_worker()) return;
  is_count_chosen = true;
  const char* const asked = std::getenv("REAXIS_NUM_THREADS");
  if (asked == nullptr || *asked == 0) set_num_threads(1);
}

void learn_numpys_threads() {
  if (numpy_uses_openmp()) team_use_for_numpy = detail::TeamUse::once_started;
  share_threads(false);
}

void bind_threads(nb::module_& module) {
  share_threads(false);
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
