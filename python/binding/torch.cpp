#include "binding/torch.hpp"

#include <nanobind/stl/pair.h>

#include "binding/package.hpp"
#include "binding/torch_allocator.hpp"
#include "core/fail.hpp"
#include "reaxis/runtime.hpp"

namespace reaxis::python::torch {
namespace {

nb::handle interned(const char* name) { return PyUnicode_InternFromString(name); }

// Looked up once: each call into PyTorch counts, beside moving a tensor of a few MB.
struct Torch {
  nb::object module = nb::module_::import_("torch");
  nb::object tensor_class = module.attr("Tensor");
  nb::object parameter_class = module.attr("nn").attr("Parameter");
  nb::object dtype_class = module.attr("dtype");
  nb::object storage_class = module.attr("UntypedStorage");
  nb::object forward_ad = module.attr("autograd").attr("forward_ad");
  nb::object profiler = module.attr("autograd").attr("profiler");
  nb::object is_grad_enabled = module.attr("is_grad_enabled");
  nb::object is_jit_tracing = module.attr("_C").attr("_is_tracing");
  nb::object is_transforming = module.attr("_C").attr("_are_functorch_transforms_active");
  nb::object dispatch_modes = module.attr("_C").attr("_len_torch_dispatch_stack");
  nb::object function_modes = module.attr("_C").attr("_len_torch_function_stack");
  // Older releases have none.
  nb::object pre_dispatch_modes =
      nb::getattr(module.attr("_ops"), "_len_torch_dispatch_stack_pre_dispatch", dispatch_modes);
  nb::object cpu = module.attr("device")("cpu");
  nb::object zero = nb::int_(0);
  nb::object allocator = nb::int_(torch_allocator());
  nb::object allocator_keyword = nb::make_tuple(interned("allocator"));
  nb::object empty_keywords = nb::make_tuple(interned("dtype"), interned("device"));

  nb::handle current_level = interned("_current_level");
  nb::handle data_ptr = interned("data_ptr");
  nb::handle dtype = interned("dtype");
  nb::handle empty = interned("empty");
  nb::handle is_conj = interned("is_conj");
  nb::handle is_cpu = interned("is_cpu");
  nb::handle is_neg = interned("is_neg");
  nb::handle is_profiling = interned("_is_profiler_enabled");
  nb::handle itemsize = interned("itemsize");
  nb::handle nbytes = interned("nbytes");
  nb::handle requires_grad = interned("requires_grad");
  nb::handle set = interned("set_");
  nb::handle shape = interned("shape");
  nb::handle stride = interned("stride");
  nb::handle untyped_storage = interned("untyped_storage");
};

// Never destroyed. Not a local static, whose lock could deadlock with the GIL.
const Torch* loaded_torch = nullptr;

const Torch& load_torch() {
  if (loaded_torch == nullptr) loaded_torch = new Torch;
  return *loaded_torch;
}

nb::object get(nb::handle object, nb::handle name) {
  return checked(PyObject_GetAttr(object.ptr(), name.ptr()));
}

nb::object call(nb::handle object, nb::handle method) {
  PyObject* const self = object.ptr();
  return checked(PyObject_VectorcallMethod(method.ptr(), &self, 1, nullptr));
}

bool holds(const nb::object& flag) { return PyObject_IsTrue(flag.ptr()) != 0; }

bool says(nb::handle function) { return holds(checked(PyObject_CallNoArgs(function.ptr()))); }

nb::object empty_tensor(const Torch& api, nb::handle shape, nb::handle dtype) {
  PyObject* const arguments[] = {api.module.ptr(), shape.ptr(), dtype.ptr(), api.cpu.ptr()};
  return checked(
      PyObject_VectorcallMethod(api.empty.ptr(), arguments, 2, api.empty_keywords.ptr()));
}

nb::object cached_tensor(const Torch& api, nb::handle shape, nb::handle dtype, Index bytes) {
  const nb::int_ size(bytes);
  PyObject* const sizing[] = {size.ptr(), api.allocator.ptr()};
  const nb::object storage =
      checked(PyObject_Vectorcall(api.storage_class.ptr(), sizing, 1, api.allocator_keyword.ptr()));
  nb::object tensor = empty_tensor(api, api.zero, dtype);
  if (!api.tensor_class.is(tensor.type())) return tensor;  // which the caller refuses
  PyObject* const placing[] = {tensor.ptr(), storage.ptr(), api.zero.ptr(), shape.ptr()};
  return checked(PyObject_VectorcallMethod(api.set.ptr(), placing, std::size(placing), nullptr));
}

nb::object allocate_tensor(const Torch& api, nb::handle shape, nb::handle dtype, Index bytes) {
  if (detail::is_worth_caching(bytes) && !api.allocator.is(api.zero)) {
    return cached_tensor(api, shape, dtype, bytes);
  }
  try {
    return empty_tensor(api, shape, dtype);
  } catch (const nb::python_error&) {
    if (cached_bytes() == 0) throw;
  }
  empty_cache();
  return empty_tensor(api, shape, dtype);
}

[[noreturn]] void refuse_without_memory(const char* name) {
  fail(ErrorCode::invalid_type, name, " has no memory of its own, as under torch.vmap or a tracer");
}

nb::object ask_about_memory(nb::handle object, nb::handle method, const char* name) try {
  return call(object, method);
} catch (const nb::python_error& error) {
  if (!error.matches(PyExc_RuntimeError)) throw;
  refuse_without_memory(name);
}

// Of a tensor or a storage.
std::uintptr_t address_of(const Torch& api, nb::handle object, const char* name) {
  return nb::cast<std::uintptr_t>(ask_about_memory(object, api.data_ptr, name));
}

}  // namespace

bool is_tracing() {
  const Torch& api = load_torch();
  // A tracer ahead of the dispatcher is slow to ask about, but brings a function mode along.
  return says(api.dispatch_modes) || says(api.is_transforming) || says(api.is_jit_tracing) ||
         nb::cast<int>(get(api.forward_ad, api.current_level)) >= 0 ||
         (says(api.function_modes) && says(api.pre_dispatch_modes));
}

std::optional<PlainTensor> if_plain(PyObject* object) noexcept try {
  if (loaded_torch == nullptr) return std::nullopt;
  const Torch& api = *loaded_torch;
  const nb::handle type = nb::handle(object).type();
  if ((!api.tensor_class.is(type) && !api.parameter_class.is(type)) || is_tracing() ||
      holds(get(api.profiler, api.is_profiling)) || !holds(get(object, api.is_cpu)) ||
      holds(call(object, api.is_conj)) || holds(call(object, api.is_neg))) {
    return std::nullopt;
  }
  // PyTorch never frees a dtype.
  return PlainTensor{get(object, api.dtype).ptr(),
                     holds(get(object, api.requires_grad)) && says(api.is_grad_enabled)};
} catch (const std::exception&) {
  return std::nullopt;
}

bool is_dtype(PyObject* object) noexcept {
  return loaded_torch != nullptr && loaded_torch->dtype_class.is(nb::handle(object).type());
}

DType opaque_dtype_of(nb::handle tensor) {
  return DType::opaque(nb::cast<Index>(get(tensor, load_torch().itemsize)));
}

View view_of(nb::handle tensor, DType dtype, Device device, const char* name) {
  const Torch& api = load_torch();
  View view;
  view.dtype = dtype;
  view.device = device;
  const std::uintptr_t address = address_of(api, tensor, name);
  const nb::object storage = ask_about_memory(tensor, api.untyped_storage, name);
  const std::uintptr_t first = address_of(api, storage, name);
  const Index held = first == 0 ? 0 : nb::cast<Index>(call(storage, api.nbytes));
  view.data = reinterpret_cast<void*>(address);
  if (!read_dims(get(tensor, api.shape).ptr(), view.shape) ||
      !read_dims(call(tensor, api.stride).ptr(), view.strides)) {
    refuse(name, " has a symbolic shape, or more axes than the limit on rank, ", kMaxRank);
  }
  for (Index& stride : view.strides) {
    // Only a stride that is never stepped over can be so large.
    if (__builtin_mul_overflow(stride, dtype.width(), &stride)) stride = 0;
  }
  check_tensor(view, name);
  if (element_count(view.shape) == 0) return view;

  // PyTorch has no negative strides.
  auto needed = static_cast<Index>(address - first) + dtype.width();
  for (int axis = 0; axis < view.rank(); ++axis)
    needed += (view.shape[axis] - 1) * view.strides[axis];
  if (address < first || needed > held) {
    refuse(name, " has shape ", view.shape, ", but its storage holds ", held,
           " bytes of memory: it was freed or shrunk, or never had any");
  }
  return view;
}

std::pair<nb::object, View> new_tensor(const Dims& shape, nb::handle torch_dtype, DType dtype) {
  const Torch& api = load_torch();
  View view(static_cast<void*>(nullptr), shape, dtype);
  nb::object tensor = allocate_tensor(api, nb::cast(shape), torch_dtype, view.dense_bytes());
  // A mode or a transform, such as FakeTensorMode, may have made something else.
  if (!api.tensor_class.is(tensor.type())) refuse_without_memory("the result");
  view.data = reinterpret_cast<void*>(address_of(api, tensor, "the result"));
  if (view.data == nullptr && view.dense_bytes() > 0) refuse_without_memory("the result");
  return {std::move(tensor), view};
}

}  // namespace reaxis::python::torch

void reaxis::python::bind_torch(nb::module_& module) {
  using namespace nb::literals;
  module.def("torch_is_tracing", torch::is_tracing);
  module.def("torch_view", torch::view_of, "tensor"_a, "dtype"_a, "device"_a, "name"_a);
  module.def("new_torch_tensor", torch::new_tensor, "shape"_a, "torch_dtype"_a, "dtype"_a);
}
