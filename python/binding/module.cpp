#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "binding/binding.hpp"
#include "core/byte_count.hpp"
#include "reaxis/error.hpp"
#include "reaxis/runtime.hpp"

namespace reaxis::python {
namespace {

PyObject* exception_for(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument:
    case ErrorCode::unsupported:
      return PyExc_ValueError;
    case ErrorCode::invalid_type:
      return PyExc_TypeError;
    case ErrorCode::out_of_memory:
      return PyExc_MemoryError;
    case ErrorCode::io:
      return PyExc_OSError;
    case ErrorCode::device:
      break;
  }
  return PyExc_RuntimeError;
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    // Messages may quote users' text, which need not be valid UTF-8.
    PyErr_Format(exception_for(error.code()), "%s", error.what());
  }
}

void bind_runtime(nb::module_& module) {
  module.attr("MAX_RANK") = kMaxRank;
  module.def("version", version);
  module.def("instruction_sets", instruction_sets);
  module.def("instruction_set", instruction_set);
  module.def("set_instruction_set", set_instruction_set, nb::arg("name"));
  module.def("cache_limit", cache_limit);
  module.def("set_cache_limit", set_cache_limit, nb::arg("bytes"));
  module.def("cached_bytes", cached_bytes);
  module.def("parse_byte_count", parse_byte_count, nb::arg("text"));
  module.def("empty_cache", empty_cache);
  module.def("is_worth_caching", detail::is_worth_caching, nb::arg("bytes"));
}

}  // namespace

void raise_in_python(const std::exception_ptr& thrown) {
  try {
    translate(thrown, nullptr);
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_Format(PyExc_RuntimeError, "%s", error.what());
  }
}

}  // namespace reaxis::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace reaxis::python;
  // Types that the package caches at module level outlive the interpreter's last collection.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  bind_runtime(module);
  bind_types(module);
  bind_numpy(module);
  bind_torch(module);
  bind_dlpack(module);
  bind_cuda(module);
  bind_layouts(module);
  bind_operations(module);
  bind_arguments(module);
  bind_elements_of_arrays(module);
  bind_functions(module);
  bind_contractions(module);
  bind_gradients(module);
  bind_traced_calls(module);
  bind_plans(module);
  bind_threads(module);
  bind_tiling(module);
  bind_files(module);
  bind_block_scales(module);
  bind_inplace(module);
}
