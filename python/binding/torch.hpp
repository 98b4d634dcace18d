// PyTorch tensors through their Python attributes, since reaxis is built without PyTorch.
#pragma once

#include <optional>

#include "binding/binding.hpp"
#include "reaxis/view.hpp"

namespace reaxis::python::torch {

/// Whether a tracer, a transform or a mode must see this thread's operations on tensors.
[[nodiscard]] bool is_tracing();

struct PlainTensor {
  /// Borrowed.
  PyObject* dtype;
  /// Whether autograd records what is done to it.
  bool is_tracked;
};

/// For a CPU tensor or parameter that holds its values in its memory, while neither a tracer nor
/// the profiler is watching. Empty for any other object, and until a first tensor has been seen
/// here.
[[nodiscard]] std::optional<PlainTensor> if_plain(PyObject* object) noexcept;

[[nodiscard]] bool is_dtype(PyObject* object) noexcept;

/// A type of the width of the tensor's elements.
[[nodiscard]] DType opaque_dtype_of(nb::handle tensor);

/// Throws unless the tensor's storage holds every element. `name` is how an error refers to it.
[[nodiscard]] View view_of(nb::handle tensor, DType dtype, Device device, const char* name);

/// An uninitialised dense CPU tensor, and its memory. A large one takes it from the result cache.
[[nodiscard]] std::pair<nb::object, View> new_tensor(const Dims& shape, nb::handle torch_dtype,
                                                     DType dtype);

}  // namespace reaxis::python::torch
