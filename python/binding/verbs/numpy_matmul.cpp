#include "binding/verbs/numpy_matmul.hpp"

#include "binding/package.hpp"
#include "binding/threads.hpp"

// Only structures are used, and none of the functions that NumPy's tables hold.
#define NPY_NO_DEPRECATED_API NPY_1_22_API_VERSION
#define NPY_TARGET_VERSION NPY_1_22_API_VERSION
#define NO_IMPORT_ARRAY
#define NO_IMPORT_UFUNC
#include <numpy/ndarrayobject.h>
#include <numpy/ufuncobject.h>

namespace reaxis::python::numpy {
namespace {

// OpenBLAS keeps a product of up to this many terms on the calling thread.
constexpr Index kUnthreadedTerms = Index{1} << 18;
constexpr Index kUnthreadedComplexTerms = Index{1} << 15;
// It takes a lock for each, for which threads queue if they have less than this to do.
constexpr Index kLockedTerms = 4096;

// MKL shares out even the smallest, but can be told not to. This returns the setting before.
using SetOwnThreads = int (*)(int threads);

// The signature is (m, k), (k, n) -> (m, n), after one outer dimension.
void run_loop(PyUFuncGenericFunction loop, void* context, Index width, const Product& product) {
  const auto& [count, rows, columns, depth, a, b, c, is_serial] = product;
  char* data[] = {static_cast<char*>(a.data), static_cast<char*>(b.data),
                  static_cast<char*>(c.data)};
  const npy_intp extents[] = {count, rows, depth, columns};
  npy_intp strides[] = {a.matrix_stride, b.matrix_stride, c.matrix_stride,
                        a.row_stride,    a.column_stride, b.row_stride,
                        b.column_stride, c.row_stride,    c.column_stride};
  for (npy_intp& stride : strides) stride *= width;
  loop(data, extents, strides, context);
}

}  // namespace

const Multiplier* multiplier(nb::handle dtype) {
  static Imported matmul("numpy", "matmul");
  static Imported ufunc_type("numpy", "ufunc");
  // The GIL guards them. They are never destroyed, since a daemon thread may still use one.
  static constinit const Multiplier* known[NPY_NTYPES_LEGACY] = {};
  const auto* const type = reinterpret_cast<const PyArray_Descr*>(dtype.ptr());
  const int number = type->type_num;
  if (number < 0 || !PyTypeNum_ISNUMBER(number) || !PyArray_ISNBO(type->byteorder)) return nullptr;
  if (known[number] != nullptr || !matmul.get().type().is(ufunc_type.get())) return known[number];

  const auto* const ufunc = reinterpret_cast<const PyUFuncObject*>(matmul.get().ptr());
  const auto width = nb::cast<Index>(attribute(dtype, "itemsize"_name));
  for (Index i = 0; ufunc->functions != nullptr && i < ufunc->ntypes; ++i) {
    if (std::count(ufunc->types + 3 * i, ufunc->types + 3 * i + 3, number) != 3) continue;
    const PyUFuncGenericFunction loop = ufunc->functions[i];
    void* const context = ufunc->data != nullptr ? ufunc->data[i] : nullptr;
    const auto set_threads =
        reinterpret_cast<SetOwnThreads>(blas_symbol("MKL_Set_Num_Threads_Local"));
    const auto multiply = [=](const Product& product) {
      if (set_threads == nullptr || !product.is_serial)
        return run_loop(loop, context, width, product);
      const int before = set_threads(1);
      run_loop(loop, context, width, product);
      set_threads(before);
    };
    const bool uses_blas = number == NPY_FLOAT || number == NPY_DOUBLE || number == NPY_CFLOAT ||
                           number == NPY_CDOUBLE;
    auto* const made = new Multiplier{multiply, INT64_MAX};
    if (set_threads == nullptr && uses_blas) {
      made->concurrent_terms =
          PyTypeNum_ISCOMPLEX(number) ? kUnthreadedComplexTerms : kUnthreadedTerms;
      made->least_concurrent_terms = kLockedTerms;
    }
    known[number] = made;
    break;
  }
  return known[number];
}

}  // namespace reaxis::python::numpy
