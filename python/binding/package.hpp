// Calls from the binding into the Python package, for what only that can know.
#pragma once

#include "binding/binding.hpp"

namespace reaxis::python {

/// Takes over a new reference from Python's C API, or throws the error that came instead.
inline nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

/// A name of a module, looked up on first use and then kept for good. As a static it needs no
/// guard, whose lock could deadlock with the GIL.
class Imported {
 public:
  constexpr Imported(const char* module, const char* name) : module_(module), name_(name) {}

  nb::handle get() {
    if (value_ == nullptr)
      value_ = nb::getattr(nb::module_::import_(module_), name_).release().ptr();
    return value_;
  }

  template <class... Arguments>
  nb::object operator()(Arguments&&... arguments) {
    return get()(std::forward<Arguments>(arguments)...);
  }

 private:
  const char* module_;
  const char* name_;
  PyObject* value_ = nullptr;
};

}  // namespace reaxis::python
