// Calls from the binding into Python: the package, for what only that can know, or an array's own
// methods. Every error passes through, so that none can hide a Ctrl-C.
#pragma once

#include <algorithm>
#include <string>

#include "binding/binding.hpp"

namespace reaxis::python {

/// Takes over a new reference from Python's C API, or throws the error that came instead.
inline nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

template <std::size_t Size>
struct Spelling {
  constexpr Spelling(const char (&given)[Size]) { std::copy_n(given, Size, text); }
  char text[Size]{};
};

/// An interned string, made once.
template <Spelling spelling>
nb::handle operator""_name() {
  static constinit PyObject* interned = nullptr;
  if (interned == nullptr)
    interned = checked(PyUnicode_InternFromString(spelling.text)).release().ptr();
  return interned;
}

template <class Value>
decltype(auto) as_argument(const Value& value) {
  if constexpr (std::is_base_of_v<nb::handle, Value>) {
    return value.is_valid() ? nb::handle(value) : nb::handle(Py_None);
  } else {
    return nb::cast(value, nb::rv_policy::copy);
  }
}

/// `function(arguments...)`, with `None` for a null handle.
template <class... Arguments>
nb::object invoke(nb::handle function, const Arguments&... arguments) {
  return [&](const auto&... objects) {
    PyObject* const all[] = {objects.ptr()..., nullptr};
    return checked(unless_exiting(
        [&] { return PyObject_Vectorcall(function.ptr(), all, sizeof...(objects), nullptr); }));
  }(as_argument(arguments)...);
}

/// `object.method(arguments...)`
template <class... Arguments>
nb::object invoke_method(nb::handle object, nb::handle method, const Arguments&... arguments) {
  return [&](const auto&... objects) {
    PyObject* const all[] = {object.ptr(), objects.ptr()...};
    return checked(unless_exiting(
        [&] { return PyObject_VectorcallMethod(method.ptr(), all, std::size(all), nullptr); }));
  }(as_argument(arguments)...);
}

inline nb::object attribute(nb::handle object, nb::handle name) {
  return checked(unless_exiting([&] { return PyObject_GetAttr(object.ptr(), name.ptr()); }));
}

inline bool is_true(nb::handle flag) {
  if (flag.is(Py_False)) return false;
  const int truth = PyObject_IsTrue(flag.ptr());
  if (truth < 0) throw nb::python_error();
  return truth != 0;
}

inline bool is_instance(nb::handle object, nb::handle kind) {
  const int found = unless_exiting([&] { return PyObject_IsInstance(object.ptr(), kind.ptr()); });
  if (found < 0) throw nb::python_error();
  return found != 0;
}

/// For messages.
inline std::string repr_of(nb::handle object) { return nb::repr(object).c_str(); }
inline std::string type_name_of(nb::handle object) {
  return nb::str(attribute(object.type(), "__name__"_name)).c_str();
}

/// A name of a module, looked up on first use and then kept for good. As a static it needs no
/// guard, whose lock could deadlock with the GIL.
class Imported {
 public:
  constexpr Imported(const char* module, const char* name) : module_(module), name_(name) {}

  nb::handle get() {
    if (value_ == nullptr) {
      const nb::object module =
          checked(unless_exiting([&] { return PyImport_ImportModule(module_); }));
      value_ = nb::getattr(module, name_).release().ptr();
    }
    return value_;
  }

  template <class... Arguments>
  nb::object operator()(const Arguments&... arguments) {
    return invoke(get(), arguments...);
  }

 private:
  const char* module_;
  const char* name_;
  PyObject* value_ = nullptr;
};

}  // namespace reaxis::python
