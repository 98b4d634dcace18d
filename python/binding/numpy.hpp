// NumPy arrays through NumPy's C API, which knows every dtype and costs least per call.
#pragma once

#include <cstdint>

#include "binding/binding.hpp"
#include "reaxis/view.hpp"

namespace reaxis::python::numpy {

/// Not of a subclass.
[[nodiscard]] bool is_array(PyObject* object);
[[nodiscard]] bool is_dtype(PyObject* object);
[[nodiscard]] bool is_float64(PyObject* object);

/// For a built-in number type, the same value whichever object stands for it; else its address.
[[nodiscard]] std::uintptr_t dtype_identity(PyObject* dtype);

/// Borrowed.
[[nodiscard]] PyObject* dtype_of(PyObject* array);
[[nodiscard]] bool is_writable(PyObject* array);
[[nodiscard]] View view_of(PyObject* array, DType dtype);

/// An uninitialised dense array that owns its data. A large one takes it from the result cache.
[[nodiscard]] nb::object new_array(const Dims& shape, nb::handle dtype);

}  // namespace reaxis::python::numpy
