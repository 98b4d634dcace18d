// nanobind would take 100 ns to match a dozen keywords, and make a function that `inspect`,
// `pickle` and `torch.compile` cannot read.
#include "binding/call/array_function.hpp"

#include <nanobind/stl/string.h>

#include <array>
#include <cstddef>
#include <vector>

#include "core/fail.hpp"

// After Python.h.
#include <structmember.h>

namespace reaxis::python {

struct Signature {
  explicit Signature(nb::handle declaration) {
    const nb::object inspect = nb::module_::import_("inspect");
    const nb::object kinds = inspect.attr("Parameter");
    const nb::object all = inspect.attr("signature")(declaration).attr("parameters");
    for (const nb::handle given : all.attr("values")()) {
      const auto is = [&](const char* kind) { return given.attr("kind").is(kinds.attr(kind)); };
      if (is("VAR_KEYWORD")) {
        takes_others = true;
        continue;
      }
      const auto name = nb::cast<std::string>(given.attr("name"));
      const auto* const found = std::ranges::find(kParameterNames, name);
      if (found == std::end(kParameterNames)) refuse("no array function takes ", name);
      const auto parameter = static_cast<Parameter>(found - kParameterNames);
      if (!is("KEYWORD_ONLY")) positional.push_back(parameter);
      if (!is("POSITIONAL_ONLY")) {
        keywords.emplace_back(checked(PyUnicode_InternFromString(*found)), parameter);
      }
      if (given.attr("default").is(kinds.attr("empty"))) ++required;
      default_is_none[found - kParameterNames] = given.attr("default").is_none();
    }
  }

  [[nodiscard]] Parameter named(PyObject* name) const {
    // Names in source code are interned, and so are found at once.
    for (const auto& [known, parameter] : keywords) {
      if (known.ptr() == name) return parameter;
    }
    PyObject* interned = checked(PyUnicode_FromObject(name)).release().ptr();
    PyUnicode_InternInPlace(&interned);
    const nb::object owner = nb::steal(interned);
    return interned == name ? Parameter::none : named(interned);
  }

  std::vector<Parameter> positional;
  /// The first few of those.
  int required = 0;
  std::vector<std::pair<nb::object, Parameter>> keywords;
  bool takes_others = false;
  std::array<bool, std::size(kParameterNames)> default_is_none{};
};

Keyword Arguments::keyword(Py_ssize_t i) const {
  PyObject* const name = NB_TUPLE_GET_ITEM(names_, i);
  return {name, named_[i], signature_->named(name)};
}

bool Arguments::bind(const Signature& signature, PyObject* const* given, Py_ssize_t positional,
                     PyObject* names) {
  signature_ = &signature;
  names_ = names;
  named_ = given + positional;
  if (positional > std::ssize(signature.positional)) return false;
  std::uint32_t seen = 0;
  const auto take = [&](Parameter parameter, PyObject* value) {
    const int slot = static_cast<int>(parameter);
    values_[slot] = value;
    if (value != Py_None || !signature.default_is_none[slot]) given_ |= 1U << slot;
    return (std::exchange(seen, seen | 1U << slot) >> slot & 1U) == 0;
  };
  for (Py_ssize_t i = 0; i < positional; ++i) take(signature.positional[i], given[i]);
  for (Py_ssize_t i = 0; i < keyword_count(); ++i) {
    const Keyword own = keyword(i);
    const bool is_other = own.parameter == Parameter::none;
    if (is_other ? !signature.takes_others : !take(own.parameter, own.value.ptr())) return false;
  }
  for (Py_ssize_t i = positional; i < signature.required; ++i) {
    if (!(*this)[signature.positional[i]]) return false;
  }
  return true;
}

namespace {

struct ArrayFunction {
  PyObject base;
  vectorcallfunc call;
  Body body;
  const Signature* signature;
  PyObject* declaration;
  PyObject* attributes;
  PyObject* weak_references;
};

ArrayFunction& function_of(PyObject* self) { return *reinterpret_cast<ArrayFunction*>(self); }

PyObject* call_function(PyObject* self, PyObject* const* given, std::size_t count,
                        PyObject* names) {
  const ArrayFunction& function = function_of(self);
  try {
    Arguments arguments;
    if (arguments.bind(*function.signature, given, PyVectorcall_NARGS(count), names)) {
      return function.body(arguments).release().ptr();
    }
  } catch (const std::exception&) {
    raise_in_python(std::current_exception());
    return nullptr;
  }
  // Python says best what is wrong with the call.
  return PyObject_Vectorcall(function.declaration, given, count, names);
}

// As a function does, so that `inspect` and `help` take it for one.
PyObject* bind_to(PyObject* self, PyObject* owner, PyObject* /*type*/) {
  if (owner == nullptr || owner == Py_None) return Py_NewRef(self);
  const nb::object types = nb::steal(PyImport_ImportModule("types"));
  return types ? PyObject_CallMethod(types.ptr(), "MethodType", "OO", self, owner) : nullptr;
}

// It is pickled by name.
PyObject* reduce(PyObject* self, PyObject* /*unused*/) {
  return PyObject_GetAttrString(self, "__qualname__");
}

PyObject* represent(PyObject* self) { return PyObject_Repr(function_of(self).declaration); }

PyTypeObject* make_function_type() {
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(ArrayFunction, call), READONLY, nullptr},
      {"__weaklistoffset__", T_PYSSIZET, offsetof(ArrayFunction, weak_references), READONLY,
       nullptr},
      {"__dictoffset__", T_PYSSIZET, offsetof(ArrayFunction, attributes), READONLY, nullptr},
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
  static PyType_Spec spec{"reaxis._core.ArrayFunction", sizeof(ArrayFunction), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL |
                              Py_TPFLAGS_METHOD_DESCRIPTOR | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                          slots};
  return reinterpret_cast<PyTypeObject*>(checked(PyType_FromSpec(&spec)).release().ptr());
}

}  // namespace

nb::object make_array_function(nb::handle declaration, Body body) {
  static PyTypeObject* const type = make_function_type();
  const nb::handle made = checked(PyType_GenericAlloc(type, 0)).release();
  ArrayFunction& function = function_of(made.ptr());
  function.call = call_function;
  function.body = body;
  function.signature = new Signature(declaration);
  function.declaration = declaration.inc_ref().ptr();
  return nb::borrow(made);
}

}  // namespace reaxis::python
