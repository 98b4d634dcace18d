#include "binding/call/numpy.hpp"

#include <cstring>

#include "binding/package.hpp"
#include "binding/threads.hpp"
#include "reaxis/error.hpp"
#include "reaxis/runtime.hpp"

#define NPY_NO_DEPRECATED_API NPY_1_22_API_VERSION
#define NPY_TARGET_VERSION NPY_1_22_API_VERSION
#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>

namespace reaxis::python::numpy {
namespace {

// The commands for checkpoints run without NumPy, which takes longer to import than all else.
bool is_loaded() { return PyArray_API != nullptr; }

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
PyObject* try_new_array(const Dims& shape, nb::handle dtype, void* data = nullptr) {
  static_assert(std::is_same_v<npy_intp, Index>);
  return PyArray_NewFromDescr(&PyArray_Type, as_dtype(dtype.inc_ref().ptr()), shape.size(),
                              shape.data(), nullptr, data,
                              data != nullptr ? NPY_ARRAY_WRITEABLE : 0, nullptr);
}

}  // namespace

bool is_array(PyObject* object) { return is_loaded() && PyArray_CheckExact(object); }
bool is_dtype(PyObject* object) {
  // The classes of all dtypes have one metaclass, which is quicker to compare than bases to search.
  const auto metaclass = [](PyTypeObject* type) {
    return Py_TYPE(reinterpret_cast<PyObject*>(type));
  };
  return is_loaded() && metaclass(Py_TYPE(object)) == metaclass(&PyArrayDescr_Type);
}
bool is_scalar(PyObject* object) { return is_loaded() && PyArray_IsScalar(object, Generic); }
bool is_integer(PyObject* object) { return is_loaded() && PyArray_IsScalar(object, Integer); }
bool is_bool(PyObject* object) { return is_loaded() && PyArray_IsScalar(object, Bool); }

bool read_dtype(PyObject* dtype, DType& read) {
  PyArray_Descr* const type = as_dtype(dtype);
  const int number = type->type_num;
  if (number < 0 || number >= NPY_NTYPES_LEGACY || PyDataType_REFCHK(type)) return false;
  read = DType::opaque(PyDataType_ELSIZE(type));
  if (!PyTypeNum_ISNUMBER(number) || has_fields(dtype)) return true;
  if (number == NPY_BOOL) read.kind = DTypeKind::boolean;
  if (PyTypeNum_ISSIGNED(number)) read.kind = DTypeKind::signed_int;
  if (PyTypeNum_ISUNSIGNED(number)) read.kind = DTypeKind::unsigned_int;
  if (PyTypeNum_ISFLOAT(number) && read.bits <= kFloat64.bits) read.kind = DTypeKind::ieee_float;
  if (PyTypeNum_ISCOMPLEX(number) && read.bits <= kComplex128.bits) read.kind = DTypeKind::complex;
  if (!PyArray_ISNBO(type->byteorder)) read = read.byte_swapped();
  return true;
}

bool has_fields(PyObject* dtype) { return PyDataType_HASFIELDS(as_dtype(dtype)); }

PyObject* dtype_of(PyObject* array) {
  return reinterpret_cast<PyObject*>(PyArray_DESCR(as_array(array)));
}

bool is_writable(PyObject* array) { return PyArray_ISWRITEABLE(as_array(array)); }

bool is_allocated_by_numpy(PyObject* array) {
  while (array != nullptr && PyArray_Check(array)) {
    if (PyArray_CHKFLAGS(as_array(array), NPY_ARRAY_OWNDATA)) return true;
    array = PyArray_BASE(as_array(array));
  }
  return false;
}

int rank_of(PyObject* array) { return PyArray_NDIM(as_array(array)); }

bool is_dense(PyObject* array, bool by_columns) {
  return PyArray_CHKFLAGS(as_array(array),
                          by_columns ? NPY_ARRAY_F_CONTIGUOUS : NPY_ARRAY_C_CONTIGUOUS) != 0;
}

void* read_view(PyObject* array, DType dtype, TensorDesc& tensor) {
  tensor.dtype = dtype;
  tensor.shape.assign(PyArray_DIMS(as_array(array)), PyArray_NDIM(as_array(array)));
  tensor.strides.assign(PyArray_STRIDES(as_array(array)), PyArray_NDIM(as_array(array)));
  return PyArray_DATA(as_array(array));
}

nb::object new_view(PyObject* array, const Dims& shape) {
  nb::object view = checked(try_new_array(shape, dtype_of(array), PyArray_DATA(as_array(array))));
  if (PyArray_SetBaseObject(as_array(view.ptr()), Py_NewRef(array)) < 0) throw nb::python_error();
  return view;
}

nb::object new_array(const Dims& shape, nb::handle dtype, bool is_aligned) {
  Index bytes = PyDataType_ELSIZE(as_dtype(dtype.ptr()));
  // The usual way widens strings of length 0.
  if (bytes == 0) return invoke(reinterpret_cast<PyObject*>(&PyArray_Type), shape, dtype);
  // NumPy reports a size that overflows.
  for (const Index extent : shape) {
    if (__builtin_mul_overflow(bytes, extent, &bytes)) bytes = 0;
  }
  PyObject* made = nullptr;
  if (is_aligned || detail::is_worth_caching(bytes)) {
    const CacheScope scope;
    made = try_new_array(shape, dtype);
  } else {
    made = try_new_array(shape, dtype);
  }
  if (made == nullptr && PyErr_ExceptionMatches(PyExc_MemoryError) != 0 && cached_bytes() > 0) {
    PyErr_Clear();
    empty_cache();
    return new_array(shape, dtype, is_aligned);
  }
  return checked(made);
}

}  // namespace reaxis::python::numpy

void reaxis::python::bind_numpy(nb::module_& module) {
  using namespace nb::literals;
  module.def(
      "load_numpy",
      [] {
        if (_import_array() < 0) throw nb::python_error();
        learn_numpys_threads();
      },
      "Until this is called, nothing is taken for an array or a type of NumPy's.");
  numpy::cache_handler_capsule = PyCapsule_New(&numpy::cache_handler, "mem_handler", nullptr);
  if (numpy::cache_handler_capsule == nullptr) throw nb::python_error();
  module.def(
      "numpy_view",
      [](nb::handle array, DType dtype) {
        if (!numpy::is_loaded() || !PyArray_Check(array.ptr()))
          throw nb::type_error("expected a NumPy array");
        View view;
        view.data = numpy::read_view(array.ptr(), dtype, view);
        return view;
      },
      "array"_a, "dtype"_a);
  module.def(
      "new_numpy_array",
      [](const Dims& shape, nb::handle dtype, bool aligned) {
        if (!numpy::is_dtype(dtype.ptr())) throw nb::type_error("expected a NumPy dtype");
        return numpy::new_array(shape, dtype, aligned);
      },
      "shape"_a, "dtype"_a, "aligned"_a = false,
      nb::sig("def new_numpy_array(shape: tuple[int, ...], dtype: object, aligned: bool = False) "
              "-> typing.Any"));
}
