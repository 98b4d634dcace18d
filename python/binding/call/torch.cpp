#include "binding/call/torch.hpp"

#include "binding/call/torch_allocator.hpp"
#include "core/fail.hpp"
#include "reaxis/runtime.hpp"

namespace reaxis::python::torch {
namespace {

// Looked up once: each call into PyTorch counts, beside moving a small tensor.
struct Torch {
  nb::object module = nb::module_::import_("torch");
  nb::object tensor_class = module.attr("Tensor");
  nb::object parameter_class = module.attr("nn").attr("Parameter");
  nb::object dtype_class = module.attr("dtype");
  nb::object is_grad_enabled = module.attr("is_grad_enabled");
  nb::object is_inference_mode_enabled = module.attr("is_inference_mode_enabled");
  nb::object increment_version = module.attr("autograd").attr("graph").attr("increment_version");

  nb::object internals = nb::module_::import_("reaxis._torch_private").attr("internals")();
  nb::object tracers[3] = {internals.attr("has_dispatch_mode"), internals.attr("is_transforming"),
                           internals.attr("is_jit_tracing")};
  nb::object dual_level = internals.attr("dual_level");
  nb::object has_function_mode = internals.attr("has_function_mode");
  nb::object has_pre_dispatch_mode = internals.attr("has_pre_dispatch_mode");
  nb::object is_profiling = internals.attr("is_profiling");
  nb::object empty_strided = internals.attr("empty_strided");
  std::uintptr_t allocator = torch_allocator();
};

// Never destroyed. Not a local static, whose lock could deadlock with the GIL.
const Torch* loaded_torch = nullptr;

const Torch& load_torch() {
  if (loaded_torch == nullptr) loaded_torch = new Torch;
  return *loaded_torch;
}

bool says(nb::handle function) { return is_true(invoke(function)); }
bool answers(nb::handle tensor, nb::handle method) {
  return is_true(invoke_method(tensor, method));
}

Index index_of(const nb::object& number) {
  const Index value = PyLong_AsLongLong(number.ptr());
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return value;
}

// Of a tensor or a storage.
Index address_of(nb::handle object) { return index_of(invoke_method(object, "data_ptr"_name)); }

bool is_tracing() {
  const Torch& api = load_torch();
  // A tracer ahead of the dispatcher is slow to ask about, but brings a function mode along.
  return std::ranges::any_of(api.tracers, says) || index_of(invoke(api.dual_level)) >= 0 ||
         (says(api.has_function_mode) && says(api.has_pre_dispatch_mode));
}

// Throws PyTorch's RuntimeError if the tensor has no storage or no single shape.
void read_memory(nb::handle tensor, Label name, ConstView& view) {
  const Index address = address_of(tensor);
  const nb::object storage = invoke_method(tensor, "untyped_storage"_name);
  const Index first = address_of(storage);
  const Index held = first == 0 ? 0 : index_of(invoke_method(storage, "nbytes"_name));
  view.data = reinterpret_cast<void*>(address);
  if (!read_dims(attribute(tensor, "shape"_name).ptr(), view.shape) ||
      !read_dims(invoke_method(tensor, "stride"_name).ptr(), view.strides)) {
    refuse(name, " has a symbolic shape, or more axes than the limit on rank, ", kMaxRank);
  }
  const Index width = view.dtype.width();
  // PyTorch has no negative strides.
  Index needed = address - first + width;
  bool fits = address >= first;
  bool is_empty = false;
  for (int axis = 0; axis < view.rank(); ++axis) {
    Index& stride = view.strides[axis];
    Index reach = 0;
    const bool is_huge = __builtin_mul_overflow(stride, width, &stride);
    if (is_huge) stride = 0;
    is_empty |= view.shape[axis] == 0;
    fits &= (!is_huge || view.shape[axis] == 1) &&
            !__builtin_mul_overflow(view.shape[axis] - 1, stride, &reach) &&
            !__builtin_add_overflow(needed, reach, &needed);
  }
  if (is_empty || (fits && needed <= held)) return;
  refuse(name, " has shape ", view.shape, ", but its storage holds ", held,
         " bytes of memory: it was freed or shrunk, or never had any");
}

// Whether `call` got by without the error in which PyTorch refuses things.
template <class Call>
bool unless_refused(Call call) {
  try {
    call();
    return true;
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_RuntimeError)) throw;
    return false;
  }
}

View view_of(nb::handle tensor, DType dtype, Device device, const char* name) {
  load_torch();
  ConstView view;
  view.dtype = dtype;
  view.device = device;
  if (!unless_refused([&] { read_memory(tensor, name, view); })) {
    fail(ErrorCode::invalid_type, name,
         " has no memory of its own, as under torch.vmap or a tracer");
  }
  check_tensor(view, name);
  return {const_cast<void*>(view.data), view};
}

nb::object allocate_tensor(const Dims& shape, nb::handle dtype, Index bytes) {
  const Torch& api = load_torch();
  nb::object tensor;
  const bool is_made = unless_refused([&] {
    tensor =
        detail::is_worth_caching(bytes) && api.allocator != 0
            ? invoke_method(api.internals, "empty_from"_name, api.allocator, bytes, shape, dtype)
            : invoke(api.empty_strided, shape, element_strides(shape), dtype);
  });
  if (is_made) return tensor;
  // If this fails too, it is with PyTorch's own error, which those who seek a batch size look for.
  empty_cache();
  return invoke_method(api.internals, "empty"_name, shape, dtype);
}

}  // namespace

bool is_tensor(PyObject* object) noexcept {
  const nb::handle type = nb::handle(object).type();
  return loaded_torch != nullptr &&
         (loaded_torch->tensor_class.is(type) || loaded_torch->parameter_class.is(type));
}

bool is_dtype(PyObject* object) noexcept {
  return loaded_torch != nullptr && loaded_torch->dtype_class.is(nb::handle(object).type());
}

bool is_watched() { return is_tracing() || says(load_torch().is_profiling); }

bool borrow(nb::handle tensor, Label name, ConstView& view, Element& element) {
  if (!is_true(attribute(tensor, "is_cpu"_name)) || answers(tensor, "is_neg"_name)) return false;
  element = Element(attribute(tensor, "dtype"_name), name);
  view.dtype = element.dtype();
  view.device = {};
  if (view.dtype.kind == DTypeKind::complex || view.dtype.kind == DTypeKind::opaque) {
    if (answers(tensor, "is_conj"_name) || is_true(attribute(tensor, "is_quantized"_name))) {
      return false;
    }
  }
  try {
    return unless_refused([&] { read_memory(tensor, name, view); }) && view.data != nullptr;
  } catch (const Error&) {
    return false;  // perhaps a wrapper, which never had any memory
  }
}

bool is_tracked(nb::handle tensor) {
  return is_true(attribute(tensor, "requires_grad"_name)) && says(load_torch().is_grad_enabled);
}

bool is_writable(nb::handle tensor) {
  return !answers(tensor, "is_inference"_name) || says(load_torch().is_inference_mode_enabled);
}

void note_written(nb::handle tensor) { invoke(load_torch().increment_version, tensor); }

Dims element_strides(const Dims& shape) {
  Dims strides = shape;
  std::uint64_t stride = 1;  // may wrap where an extent is 0
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = static_cast<Index>(stride);
    stride *= std::max<Index>(shape[axis], 1);
  }
  return strides;
}

nb::object new_tensor(const Dims& shape, const Element& element, View& view) {
  view.shape = shape;
  view.dtype = element.dtype();
  view.strides = dense_strides(shape, view.dtype);
  const Index bytes = shape.empty() ? view.dtype.width() : shape[0] * view.strides[0];
  nb::object tensor = allocate_tensor(shape, element.torch_dtype(), bytes);
  // A mode or a transform, such as FakeTensorMode, may have made something else.
  if (is_tensor(tensor.ptr())) {
    unless_refused([&] { view.data = reinterpret_cast<void*>(address_of(tensor)); });
  }
  if (view.data == nullptr && view.dense_bytes() > 0) {
    fail(ErrorCode::invalid_type,
         "the result has no memory of its own, as under torch.vmap or a tracer");
  }
  return tensor;
}

}  // namespace reaxis::python::torch

void reaxis::python::bind_torch(nb::module_& module) {
  using namespace nb::literals;
  module.def("torch_is_tracing", torch::is_tracing);
  module.def("torch_view", torch::view_of, "tensor"_a, "dtype"_a, "device"_a, "name"_a);
  module.def(
      "new_torch_tensor",
      [](const Dims& shape, nb::handle dtype) {
        View view;
        return torch::new_tensor(shape, Element(dtype, "dtype"), view);
      },
      "shape"_a, "dtype"_a,
      nb::sig("def new_torch_tensor(shape: tuple[int, ...], dtype: object) -> typing.Any"));
}
