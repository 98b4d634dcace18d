#include "binding/numpy.hpp"

#include <cstring>

#include "reaxis/error.hpp"
#include "reaxis/runtime.hpp"

#define NPY_NO_DEPRECATED_API NPY_1_22_API_VERSION
#define NPY_TARGET_VERSION NPY_1_22_API_VERSION
#include <numpy/arrayobject.h>

namespace reaxis::python::numpy {
namespace {

PyArrayObject* as_array(PyObject* object) { return reinterpret_cast<PyArrayObject*>(object); }
PyArray_Descr* as_dtype(PyObject* object) { return reinterpret_cast<PyArray_Descr*>(object); }

// The result cache as one of NumPy's memory handlers (NEP 49). An array remembers its handler, and
// is resized and freed by it.

void* allocate(void* /*context*/, std::size_t bytes) noexcept {
  try {
    return allocate_result(static_cast<Index>(bytes)).release();
  } catch (const std::exception&) {
    return nullptr;
  }
}

// NumPy has checked the product.
void* allocate_zeros(void* context, std::size_t count, std::size_t width) noexcept {
  void* const memory = allocate(context, count * width);
  return memory == nullptr ? nullptr : std::memset(memory, 0, count * width);
}

void release(void* /*context*/, void* memory, std::size_t /*bytes*/) noexcept {
  FreeResult()(memory);
}

void* reallocate(void* context, void* memory, std::size_t bytes) noexcept {
  if (memory == nullptr) return allocate(context, bytes);
  const auto capacity = static_cast<std::size_t>(detail::result_capacity(memory));
  if (bytes <= capacity && bytes > capacity / 2) return memory;
  void* const moved = allocate(context, bytes);
  if (moved == nullptr) return nullptr;
  std::memcpy(moved, memory, std::min(bytes, capacity));
  FreeResult()(memory);
  return moved;
}

PyDataMem_Handler cache_handler{
    "reaxis", 1, {nullptr, allocate, allocate_zeros, reallocate, release}};
PyObject* cache_handler_capsule = nullptr;

// While it lives, this thread's new arrays come from the cache; unless the caller has chosen a
// handler, perhaps for pinned or shared memory.
class CacheScope {
 public:
  CacheScope() {
    if (nb::steal(PyDataMem_GetHandler()).ptr() != PyDataMem_DefaultHandler) return;
    previous_ = nb::steal(PyDataMem_SetHandler(cache_handler_capsule));
    if (!previous_) throw nb::python_error();
  }
  CacheScope(const CacheScope&) = delete;
  CacheScope& operator=(const CacheScope&) = delete;
  ~CacheScope() {
    const nb::error_scope pending;
    if (previous_) Py_XDECREF(PyDataMem_SetHandler(previous_.ptr()));
  }

 private:
  nb::object previous_;
};

// Null, with the error set, if it fails.
PyObject* try_new_array(const Dims& shape, nb::handle dtype) {
  npy_intp extents[kMaxRank];
  std::copy(shape.begin(), shape.end(), extents);
  return PyArray_NewFromDescr(&PyArray_Type, as_dtype(dtype.inc_ref().ptr()), shape.size(), extents,
                              nullptr, nullptr, 0, nullptr);
}

}  // namespace

bool is_array(PyObject* object) { return PyArray_CheckExact(object); }
bool is_dtype(PyObject* object) { return PyArray_DescrCheck(object); }
bool is_float64(PyObject* object) { return Py_IS_TYPE(object, &PyDoubleArrType_Type); }

std::uintptr_t dtype_identity(PyObject* dtype) {
  // An unpickled array has a dtype object of its own.
  PyArray_Descr* const type = as_dtype(dtype);
  const bool is_built_in = PyTypeNum_ISNUMBER(type->type_num) && PyArray_ISNBO(type->byteorder) &&
                           !PyDataType_HASFIELDS(type) && PyDataType_METADATA(type) == nullptr;
  return is_built_in ? type->type_num : reinterpret_cast<std::uintptr_t>(dtype);
}

PyObject* dtype_of(PyObject* array) {
  return reinterpret_cast<PyObject*>(PyArray_DESCR(as_array(array)));
}

bool is_writable(PyObject* array) { return PyArray_ISWRITEABLE(as_array(array)); }

View view_of(PyObject* array, DType dtype) {
  View view;
  view.data = PyArray_DATA(as_array(array));
  view.dtype = dtype;
  for (int axis = 0; axis < PyArray_NDIM(as_array(array)); ++axis) {
    view.shape.push_back(PyArray_DIM(as_array(array), axis));
    view.strides.push_back(PyArray_STRIDE(as_array(array), axis));
  }
  return view;
}

nb::object new_array(const Dims& shape, nb::handle dtype) {
  Index bytes = PyDataType_ELSIZE(as_dtype(dtype.ptr()));
  // NumPy reports a size that overflows.
  for (const Index extent : shape) {
    if (__builtin_mul_overflow(bytes, extent, &bytes)) bytes = 0;
  }
  PyObject* made = nullptr;
  if (detail::is_worth_caching(bytes)) {
    const CacheScope scope;
    made = try_new_array(shape, dtype);
  } else {
    made = try_new_array(shape, dtype);
  }
  if (made == nullptr && PyErr_ExceptionMatches(PyExc_MemoryError) != 0 && cached_bytes() > 0) {
    PyErr_Clear();
    empty_cache();
    return new_array(shape, dtype);
  }
  if (made == nullptr) throw nb::python_error();
  return nb::steal(made);
}

}  // namespace reaxis::python::numpy

void reaxis::python::bind_numpy(nb::module_& module) {
  using namespace nb::literals;
  if (_import_array() < 0) throw nb::python_error();
  numpy::cache_handler_capsule = PyCapsule_New(&numpy::cache_handler, "mem_handler", nullptr);
  if (numpy::cache_handler_capsule == nullptr) throw nb::python_error();
  module.def(
      "numpy_view",
      [](nb::handle array, DType dtype) {
        if (!PyArray_Check(array.ptr())) throw nb::type_error("expected a NumPy array");
        return numpy::view_of(array.ptr(), dtype);
      },
      "array"_a, "dtype"_a);
  module.def(
      "new_numpy_array",
      [](const Dims& shape, nb::handle dtype) {
        if (!numpy::is_dtype(dtype.ptr())) throw nb::type_error("expected a NumPy dtype");
        return numpy::new_array(shape, dtype);
      },
      "shape"_a, "dtype"_a,
      nb::sig("def new_numpy_array(shape: tuple[int, ...], dtype: object) -> typing.Any"));
}
