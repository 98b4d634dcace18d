// What every part of the Python binding needs.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <exception>

#include "reaxis/dims.hpp"

namespace reaxis::python {

namespace nb = nanobind;

void bind_types(nb::module_& module);
void bind_arguments(nb::module_& module);
void bind_elements_of_arrays(nb::module_& module);
void bind_functions(nb::module_& module);
void bind_contractions(nb::module_& module);
void bind_gradients(nb::module_& module);
void bind_traced_calls(nb::module_& module);
void bind_plans(nb::module_& module);
void bind_numpy(nb::module_& module);
void bind_torch(nb::module_& module);
void bind_dlpack(nb::module_& module);
void bind_cuda(nb::module_& module);
void bind_layouts(nb::module_& module);
void bind_operations(nb::module_& module);
void bind_threads(nb::module_& module);
void bind_tiling(nb::module_& module);
void bind_files(nb::module_& module);
void bind_block_scales(nb::module_& module);
void bind_inplace(nb::module_& module);

/// Sets Python's error to what was thrown.
void raise_in_python(const std::exception_ptr& thrown);

/// For a call of Python's C API. An exiting interpreter ends a daemon thread by unwinding it from
/// wherever it takes the GIL. The destructors on its stack would then abort the process, so it
/// waits for the exit instead.
template <class Call>
std::invoke_result_t<Call> unless_exiting(const Call& call) {
  try {
    return call();
  } catch (...) {
    while (true) pause();
  }
}

/// Lets other Python threads run while it lives.
class ReleasedGil {
 public:
  ReleasedGil() : state_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil() {
    unless_exiting([this] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_;
};

using WithoutGil = nb::call_guard<ReleasedGil>;

/// Reads a tuple or list of plain `int`s. False, with no Python error set, for anything else;
/// `as_dims` accepts more, and says what is wrong.
inline bool read_dims(PyObject* object, Dims& dims) noexcept {
  const bool is_tuple = PyTuple_Check(object);
  if ((!is_tuple && !PyList_Check(object)) || Py_SIZE(object) > kMaxRank) return false;
  dims.resize(0);
  for (Py_ssize_t i = 0; i < Py_SIZE(object); ++i) {
    PyObject* const item = is_tuple ? NB_TUPLE_GET_ITEM(object, i) : NB_LIST_GET_ITEM(object, i);
    if (!PyLong_CheckExact(item)) return false;
    int overflow = 0;
    dims.push_back(PyLong_AsLongLongAndOverflow(item, &overflow));
    if (overflow != 0) return false;
  }
  return true;
}

}  // namespace reaxis::python

/// `Dims` are tuples in Python.
template <>
struct nanobind::detail::type_caster<reaxis::Dims> {
  NB_TYPE_CASTER(reaxis::Dims, const_name("tuple[int, ...]"))

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    return reaxis::python::read_dims(source.ptr(), value);
  }

  static handle from_cpp(const reaxis::Dims& dims, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    object result = steal(PyTuple_New(dims.size()));
    for (int i = 0; result && i < dims.size(); ++i) {
      PyObject* item = PyLong_FromLongLong(dims[i]);
      if (item == nullptr) return {};
      PyTuple_SetItem(result.ptr(), i, item);
    }
    return result.release();
  }
};
