// NumPy arrays through NumPy's C API, which knows every dtype and costs least per call.
#pragma once

#include "binding/binding.hpp"
#include "reaxis/view.hpp"

namespace reaxis::python::numpy {

/// Not of a subclass.
[[nodiscard]] bool is_array(PyObject* object);
[[nodiscard]] bool is_dtype(PyObject* object);
[[nodiscard]] bool is_scalar(PyObject* object);
[[nodiscard]] bool is_integer(PyObject* object);
[[nodiscard]] bool is_bool(PyObject* object);

/// False for a dtype that is not NumPy's own, or whose items are references.
[[nodiscard]] bool read_dtype(PyObject* dtype, DType& read);
[[nodiscard]] bool has_fields(PyObject* dtype);

/// Borrowed.
[[nodiscard]] PyObject* dtype_of(PyObject* array);
[[nodiscard]] bool is_writable(PyObject* array);
/// Whether it owns its memory, or views an array that does.
[[nodiscard]] bool is_allocated_by_numpy(PyObject* array);
[[nodiscard]] int rank_of(PyObject* array);
[[nodiscard]] bool is_dense(PyObject* array, bool by_columns);
/// Describes the array in `tensor`, and returns its first element.
void* read_view(PyObject* array, DType dtype, TensorDesc& tensor);

/// An uninitialised dense array that owns its data. A large one takes it from the result cache, and
/// so does one that must start on a cache line.
[[nodiscard]] nb::object new_array(const Dims& shape, nb::handle dtype, bool is_aligned = false);
/// A dense array that begins where `array` does.
[[nodiscard]] nb::object new_view(PyObject* array, const Dims& shape);

}  // namespace reaxis::python::numpy
