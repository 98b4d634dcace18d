// PyTorch tensors through their Python attributes, since reaxis is built without PyTorch. Whatever
// is private to PyTorch comes from the package's `torch_private.py`.
#pragma once

#include "binding/call/element.hpp"

namespace reaxis::python::torch {

/// A tensor or a parameter, of no subclass. False until the package has seen a first tensor.
[[nodiscard]] bool is_tensor(PyObject* object) noexcept;
[[nodiscard]] bool is_dtype(PyObject* object) noexcept;

/// Whether a tracer, a transform, a mode or the profiler must see this thread's operations.
[[nodiscard]] bool is_watched();

/// Borrows a tensor that holds its values in its memory, on the CPU or a GPU that reaxis can use.
/// False for any other, about which the package knows what to do or say.
[[nodiscard]] bool borrow(nb::handle tensor, const Label& name, ConstView& view, Element& element);
[[nodiscard]] bool is_tracked(nb::handle tensor);

[[nodiscard]] bool is_writable(nb::handle tensor);
/// Lets autograd notice that a tensor which it saved has changed.
void note_written(nb::handle tensor);

/// An uninitialised dense CPU tensor. A large one takes its memory from the result cache.
[[nodiscard]] nb::object new_tensor(const Dims& shape, const Element& element, View& view);

/// PyTorch's own dense permutation.
[[nodiscard]] nb::object permute_copy(nb::handle tensor, const Dims& axes);

/// The same on the GPU of `other`, which `view` already names, for PyTorch's current stream.
[[nodiscard]] nb::object new_tensor_beside(nb::handle other, const Dims& shape,
                                           const Element& element, View& view);
[[nodiscard]] std::uintptr_t current_stream(Device device);

/// The strides of a dense tensor, as PyTorch counts them.
[[nodiscard]] Dims element_strides(const Dims& shape);

}  // namespace reaxis::python::torch
