// What every part of the Python binding needs.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include "reaxis/dims.hpp"

namespace reaxis::python {

namespace nb = nanobind;

void bind_types(nb::module_& module);
void bind_arithmetic(nb::module_& module);
void bind_plans(nb::module_& module);
void bind_numpy(nb::module_& module);
void bind_torch(nb::module_& module);
void bind_shortcut(nb::module_& module);
void bind_dlpack(nb::module_& module);
void bind_cuda(nb::module_& module);
void bind_layouts(nb::module_& module);
void bind_patterns(nb::module_& module);
void bind_operations(nb::module_& module);
void bind_threads(nb::module_& module);
void bind_tiling(nb::module_& module);
void bind_files(nb::module_& module);
void bind_block_scales(nb::module_& module);
void bind_inplace(nb::module_& module);

/// Lets other Python threads run while it lives.
class ReleasedGil {
 public:
  ReleasedGil() : state_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      // An interpreter that is exiting ends its daemon threads here by unwinding, which would abort
      // the process inside a destructor. The thread waits for the exit instead.
      while (true) pause();
    }
  }

 private:
  PyThreadState* state_;
};

using WithoutGil = nb::call_guard<ReleasedGil>;

/// Whether `accept` takes every item of a tuple or list of at most `kMaxRank`.
template <class Accept>
bool accepts_items(PyObject* sequence, Accept accept) {
  const Py_ssize_t size = Py_SIZE(sequence);
  const auto item = PyTuple_Check(sequence) ? PyTuple_GetItem : PyList_GetItem;
  for (Py_ssize_t i = 0; i < size; ++i) {
    if (i == kMaxRank || !accept(item(sequence, i))) return false;
  }
  return true;
}

/// Reads a tuple or list of plain `int`s. False, with no Python error set, for anything else; the
/// package's `as_dims` accepts more, and says what is wrong.
inline bool read_dims(PyObject* object, Dims& dims) noexcept {
  if (!PyTuple_Check(object) && !PyList_Check(object)) return false;
  dims.resize(0);
  return accepts_items(object, [&](PyObject* item) {
    if (!PyLong_CheckExact(item)) return false;
    int overflow = 0;
    dims.push_back(PyLong_AsLongLongAndOverflow(item, &overflow));
    return overflow == 0;
  });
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
