// PyTorch tensors through their Python attributes, since reaxis is built without PyTorch.
#pragma once

#include "binding/binding.hpp"
#include "reaxis/view.hpp"

namespace reaxis::python::torch {

/// The dtype, borrowed, of a CPU tensor that is of no subclass, holds its values in its memory, and
/// has no derivatives. Null for any other object, and until `view_of` has seen a first tensor.
[[nodiscard]] PyObject* dtype_if_plain(PyObject* object) noexcept;

[[nodiscard]] bool is_dtype(PyObject* object) noexcept;

/// Throws unless the tensor's storage holds every element. `name` is how an error refers to it.
[[nodiscard]] View view_of(nb::handle tensor, DType dtype, Device device, const char* name);

/// An uninitialised dense CPU tensor, and its memory. A large one takes it from the result cache.
[[nodiscard]] std::pair<nb::object, View> new_tensor(const Dims& shape, nb::handle torch_dtype,
                                                     DType dtype);

}  // namespace reaxis::python::torch
