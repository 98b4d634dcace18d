#pragma once

#include "binding/binding.hpp"

namespace reaxis::python {

/// A borrowed Python function, which the thread that made this calls while it has released the GIL.
class Callback {
 public:
  explicit Callback(nb::handle function) : function_(function), thread_(PyThreadState_Get()) {}

  /// Runs the signal handlers, and then the function. Throws what either raises.
  template <class... Arguments>
  void operator()(const Arguments&... arguments) const {
    const HeldGil held(thread_);
    const nb::tuple packed = nb::make_tuple(arguments...);
    const nb::object result = nb::steal(unless_exiting([&] {
      return PyErr_CheckSignals() == 0 ? PyObject_CallObject(function_.ptr(), packed.ptr())
                                       : nullptr;
    }));
    if (!result.is_valid()) throw nb::python_error();
  }

  /// Calls a function on a thread that Python did not start. `arguments` gives their tuple.
  template <class Arguments>
  static void from_other_thread(nb::handle function, const Arguments& arguments) {
    while (Py_IsInitialized() == 0) pause();
    struct Held {
      PyGILState_STATE state = unless_exiting(PyGILState_Ensure);
      ~Held() { PyGILState_Release(state); }
    } const held;
    const nb::tuple packed = arguments();
    const nb::object result = nb::steal(
        unless_exiting([&] { return PyObject_CallObject(function.ptr(), packed.ptr()); }));
    if (!result.is_valid()) throw nb::python_error();
  }

 private:
  // Not `gil_scoped_acquire`, which looks the thread up in tables that an exit takes down.
  struct HeldGil {
    explicit HeldGil(PyThreadState* thread) {
      unless_exiting([thread] { PyEval_RestoreThread(thread); });
    }
    HeldGil(const HeldGil&) = delete;
    HeldGil& operator=(const HeldGil&) = delete;
    ~HeldGil() { PyEval_SaveThread(); }
  };

  nb::handle function_;
  PyThreadState* thread_;
};

}  // namespace reaxis::python
