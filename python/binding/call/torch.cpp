#include "binding/call/torch.hpp"

#include <nanobind/ndarray.h>

#include "binding/call/torch_allocator.hpp"
#include "core/fail.hpp"
#include "reaxis/cuda.hpp"
#include "reaxis/runtime.hpp"

namespace reaxis::python::torch {
namespace {

// DLPack's table of C functions, of major version 1, which the later releases of PyTorch have.
struct ExchangeApi {
  std::uint32_t major;
  std::uint32_t minor;
  const void* older;
  const void* not_used[3];
  int (*describe)(void* tensor, nb::dlpack::dltensor* described);
};

const ExchangeApi* exchange_api_of(nb::handle tensor_class) {
  constexpr const char* kName = "dlpack_exchange_api";
  const nb::object capsule = nb::getattr(tensor_class, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), kName) == 0) return nullptr;
  const auto* api = static_cast<const ExchangeApi*>(PyCapsule_GetPointer(capsule.ptr(), kName));
  return api->major == 1 && api->describe != nullptr ? api : nullptr;
}

// An attribute of tensors, without the search for it.
class Property {
 public:
  Property(nb::handle owner, const char* name)
      : descriptor_(owner.attr(name)),
        get_(reinterpret_cast<descrgetfunc>(
            PyType_GetSlot(Py_TYPE(descriptor_.ptr()), Py_tp_descr_get))) {}

  nb::object operator()(nb::handle tensor) const {
    return checked(unless_exiting([&] { return get_(descriptor_.ptr(), tensor.ptr(), nullptr); }));
  }

 private:
  nb::object descriptor_;
  descrgetfunc get_;
};

// Looked up once: each call into PyTorch counts, beside moving a small tensor.
struct Torch {
  nb::object module = nb::module_::import_("torch");
  nb::object tensor_class = module.attr("Tensor");
  nb::object parameter_class = module.attr("nn").attr("Parameter");
  nb::object dtype_class = module.attr("dtype");
  nb::object permute_copy = module.attr("permute_copy");
  nb::object is_grad_enabled = module.attr("is_grad_enabled");
  nb::object is_inference_mode_enabled = module.attr("is_inference_mode_enabled");

  const ExchangeApi* exchange = exchange_api_of(tensor_class);
  Property dtype{tensor_class, "dtype"};
  Property is_cpu{tensor_class, "is_cpu"};
  Property requires_grad{tensor_class, "requires_grad"};
  nb::object data_ptr = tensor_class.attr("data_ptr");
  nb::object is_inference = tensor_class.attr("is_inference");
  nb::object is_neg = tensor_class.attr("is_neg");
  nb::object untyped_storage = tensor_class.attr("untyped_storage");
  nb::object storage_data_ptr = module.attr("UntypedStorage").attr("data_ptr");
  nb::object storage_nbytes = module.attr("UntypedStorage").attr("nbytes");

  nb::object internals = nb::module_::import_("reaxis._backends.torch_private").attr("internals")();
  nb::object tracers[3] = {internals.attr("has_dispatch_mode"), internals.attr("is_transforming"),
                           internals.attr("is_jit_tracing")};
  nb::object dual_level = internals.attr("dual_level");
  nb::object has_function_mode = internals.attr("has_function_mode");
  nb::object has_pre_dispatch_mode = internals.attr("has_pre_dispatch_mode");
  nb::object is_profiling = internals.attr("is_profiling");
  nb::object empty_strided = internals.attr("empty_strided");
  nb::object increment_versions = internals.attr("increment_versions");
  std::uintptr_t allocator = torch_allocator();
};

// Never destroyed. Not a local static, whose lock could deadlock with the GIL.
const Torch* loaded_torch = nullptr;

const Torch& load_torch() {
  if (loaded_torch == nullptr) loaded_torch = new Torch;
  return *loaded_torch;
}

#ifdef REAXIS_CUDA_EMULATOR
// A subclass that says it is on a GPU, and takes the path of a tensor that is.
nb::handle emulated_class;
bool is_emulated(nb::handle tensor) { return tensor.type().is(emulated_class); }
#else
bool is_emulated(nb::handle /*tensor*/) { return false; }
#endif

bool says(nb::handle function) { return is_true(invoke(function)); }
bool answers(nb::handle tensor, nb::handle method) {
  return is_true(invoke_method(tensor, method));
}

Index index_of(const nb::object& number) {
  const Index value = PyLong_AsLongLong(number.ptr());
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return value;
}

bool is_tracing() {
  const Torch& api = load_torch();
  // A tracer ahead of the dispatcher is slow to ask about, but brings a function mode along.
  return std::ranges::any_of(api.tracers, says) || index_of(invoke(api.dual_level)) >= 0 ||
         (says(api.has_function_mode) && says(api.has_pre_dispatch_mode));
}

// Strides count elements.
void read_geometry(nb::handle tensor, const Label& name, ConstView& view) {
  const Torch& api = load_torch();
  // DLPack has no name for some opaque types.
  if (api.exchange != nullptr && view.dtype.kind != DTypeKind::opaque && is_tensor(tensor.ptr())) {
    nb::dlpack::dltensor described;
    if (api.exchange->describe(tensor.ptr(), &described) != 0) throw nb::python_error();
    if (described.ndim <= kMaxRank && (described.ndim == 0 || described.strides != nullptr)) {
      const auto base = reinterpret_cast<std::uintptr_t>(described.data);
      view.data = reinterpret_cast<void*>(base + described.byte_offset);
      view.shape.assign(described.shape, described.ndim);
      view.strides.assign(described.strides, described.ndim);
      return;
    }
  }
  view.data = reinterpret_cast<void*>(index_of(invoke(api.data_ptr, tensor)));
  if (!read_dims(attribute(tensor, "shape"_name).ptr(), view.shape) ||
      !read_dims(invoke_method(tensor, "stride"_name).ptr(), view.strides)) {
    refuse(name, " has a symbolic shape, or more axes than the limit on rank, ", kMaxRank);
  }
}

// Throws PyTorch's RuntimeError if the tensor has no storage or no single shape.
void read_memory(nb::handle tensor, const Label& name, ConstView& view) {
  const Torch& api = load_torch();
  // First, since this gives a lazy clone its own memory.
  const nb::object storage = invoke(api.untyped_storage, tensor);
  const Index first = index_of(invoke(api.storage_data_ptr, storage));
  const Index held = first == 0 ? 0 : index_of(invoke(api.storage_nbytes, storage));
  read_geometry(tensor, name, view);
  const auto address = reinterpret_cast<Index>(view.data);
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

// Returns its size in bytes.
Index describe_dense(const Dims& shape, const Element& element, View& view) {
  view.shape = shape;
  view.dtype = element.dtype();
  view.strides = dense_strides(shape, view.dtype);
  return shape.empty() ? view.dtype.width() : shape[0] * view.strides[0];
}

nb::object with_address(nb::object tensor, View& view) {
  // A mode or a transform, such as FakeTensorMode, may have made something else.
  if (is_tensor(tensor.ptr())) {
    unless_refused([&] {
      view.data = reinterpret_cast<void*>(index_of(invoke(load_torch().data_ptr, tensor)));
    });
  }
  if (view.data == nullptr && view.dense_bytes() > 0) {
    fail(ErrorCode::invalid_type,
         "the result has no memory of its own, as under torch.vmap or a tracer");
  }
  return tensor;
}

}  // namespace

bool is_tensor(PyObject* object) noexcept {
  const nb::handle type = nb::handle(object).type();
  return loaded_torch != nullptr && (loaded_torch->tensor_class.is(type) ||
                                     loaded_torch->parameter_class.is(type) || is_emulated(object));
}

bool is_dtype(PyObject* object) noexcept {
  return loaded_torch != nullptr && loaded_torch->dtype_class.is(nb::handle(object).type());
}

bool is_watched() { return is_tracing() || says(load_torch().is_profiling); }

bool borrow(nb::handle tensor, const Label& name, ConstView& view, Element& element) {
  const Torch& api = load_torch();
  view.device = {};
  if (!is_true(api.is_cpu(tensor)) || is_emulated(tensor)) {
    if (!is_true(attribute(tensor, "is_cuda"_name)) || cuda::device_count() == 0) return false;
    view.device =
        Device::cuda(static_cast<int>(index_of(invoke_method(tensor, "get_device"_name))));
  }
  if (is_true(invoke(api.is_neg, tensor))) return false;
  element.read(api.dtype(tensor), name);
  view.dtype = element.dtype();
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
  return is_true(load_torch().requires_grad(tensor)) && says(load_torch().is_grad_enabled);
}

bool is_writable(nb::handle tensor) {
  return !is_true(invoke(load_torch().is_inference, tensor)) ||
         says(load_torch().is_inference_mode_enabled);
}

void note_written(nb::handle tensor) {
  invoke(load_torch().increment_versions, nb::make_tuple(tensor));
}

nb::object permute_copy(nb::handle tensor, const Dims& axes) {
  return invoke(load_torch().permute_copy, tensor, axes);
}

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
  const Index bytes = describe_dense(shape, element, view);
  return with_address(allocate_tensor(shape, element.torch_dtype(), bytes), view);
}

// An error is PyTorch's own `OutOfMemoryError`, which those who seek a batch size look for.
nb::object new_tensor_beside(nb::handle other, const Dims& shape, const Element& element,
                             View& view) {
  static constinit PyObject* keywords = nullptr;
  if (keywords == nullptr) keywords = nb::make_tuple("dtype"_name).release().ptr();
  describe_dense(shape, element, view);
  const nb::object extents = nb::cast(shape);
  PyObject* const arguments[] = {other.ptr(), extents.ptr(), element.torch_dtype().ptr()};
  PyObject* const method = "new_empty"_name.ptr();
  return with_address(checked(unless_exiting([&] {
                        return PyObject_VectorcallMethod(method, arguments, 2, keywords);
                      })),
                      view);
}

std::uintptr_t current_stream(Device device) {
  return index_of(invoke_method(load_torch().internals, "current_stream"_name, device.index));
}

}  // namespace reaxis::python::torch

void reaxis::python::bind_torch(nb::module_& module) {
  using namespace nb::literals;
#ifdef REAXIS_CUDA_EMULATOR
  module.def(
      "emulate_cuda_tensors", [](nb::handle kind) { torch::emulated_class = kind.inc_ref(); },
      "kind"_a, "For tests: this subclass of `Tensor` is borrowed as a tensor on a GPU is.");
#endif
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
