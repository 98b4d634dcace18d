// Stands in for `reaxis.permute`, and takes its plainest calls without a Python frame. Binding that
// function's many keywords costs as much as permuting a small array.
#include <cstddef>

#include "binding/binding.hpp"

// After Python.h.
#include <structmember.h>

namespace reaxis::python {
namespace {

struct Shortcut {
  PyObject base;
  vectorcallfunc call;
  PyObject* general;
  PyObject* attributes;
  PyObject* weak_references;
};

Shortcut& shortcut(PyObject* self) { return *reinterpret_cast<Shortcut*>(self); }

// None unless the call has no arguments but `x`, `axes`, `out` and `threads`, and succeeds.
nb::object try_plain_call(PyObject* const* arguments, Py_ssize_t positional, PyObject* names) {
  if (positional != 1 && positional != 2) return nb::none();
  PyObject* out = Py_None;
  PyObject* threads = Py_None;
  for (Py_ssize_t i = 0; names != nullptr && i < PyTuple_GET_SIZE(names); ++i) {
    PyObject* const name = PyTuple_GET_ITEM(names, i);
    if (PyUnicode_CompareWithASCIIString(name, "out") == 0) {
      out = arguments[positional + i];
    } else if (PyUnicode_CompareWithASCIIString(name, "threads") == 0) {
      threads = arguments[positional + i];
    } else {
      return nb::none();
    }
  }
  try {
    return try_permute(arguments[0], positional == 2 ? arguments[1] : Py_None, out, threads);
  } catch (const std::exception&) {
    // Nothing has been written, and the general path reports it.
    return nb::none();
  }
}

PyObject* call_shortcut(PyObject* self, PyObject* const* arguments, std::size_t count,
                        PyObject* names) {
  nb::object result = try_plain_call(arguments, PyVectorcall_NARGS(count), names);
  if (!result.is_none()) return result.release().ptr();
  return PyObject_Vectorcall(shortcut(self).general, arguments, count, names);
}

// As a function does, so that `inspect` and `help` take it for one.
PyObject* bind_to(PyObject* self, PyObject* owner, PyObject* /*type*/) {
  return owner == nullptr || owner == Py_None ? Py_NewRef(self) : PyMethod_New(self, owner);
}

// It is pickled by name.
PyObject* reduce(PyObject* self, PyObject* /*unused*/) {
  return PyObject_GetAttrString(self, "__qualname__");
}

PyObject* represent(PyObject* self) { return PyObject_Repr(shortcut(self).general); }

}  // namespace

void bind_shortcut(nb::module_& module) {
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(Shortcut, call), READONLY, nullptr},
      {"__weaklistoffset__", T_PYSSIZET, offsetof(Shortcut, weak_references), READONLY, nullptr},
      {"__dictoffset__", T_PYSSIZET, offsetof(Shortcut, attributes), READONLY, nullptr},
      {}};
  static PyMethodDef methods[] = {{"__reduce__", reduce, METH_NOARGS, nullptr}, {}};
  static PyGetSetDef properties[] = {
      {"__dict__", PyObject_GenericGetDict, nullptr, nullptr, nullptr}, {}};
  static PyType_Slot slots[] = {{Py_tp_members, members},
                                {Py_tp_methods, methods},
                                {Py_tp_getset, properties},
                                {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                                {Py_tp_descr_get, reinterpret_cast<void*>(bind_to)},
                                {Py_tp_repr, reinterpret_cast<void*>(represent)},
                                {}};
  static PyType_Spec spec{
      "reaxis._core.Shortcut", sizeof(Shortcut), 0,
      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};

  // The package makes one, which lives as long as the process.
  module.def("shortcut_to", [](nb::object general) {
    const nb::object type = nb::steal(PyType_FromSpec(&spec));
    PyObject* const made =
        type ? PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type.ptr()), 0) : nullptr;
    if (made == nullptr) throw nb::python_error();
    shortcut(made).call = call_shortcut;
    shortcut(made).general = general.release().ptr();
    return nb::steal(made);
  });
}

}  // namespace reaxis::python
