// NumPy arrays through NumPy's C API, which knows every dtype and costs least per call.
//
// The `try_` functions take the plain cases without any Python frames. For anything else, errors
// included, they return None and leave the call to the package's general path.
#include <optional>

#include "binding/binding.hpp"
#include "binding/permute_plan.hpp"
#include "reaxis/permute.hpp"
#include "reaxis/runtime.hpp"

#define NPY_NO_DEPRECATED_API NPY_1_22_API_VERSION
#include <numpy/arrayobject.h>

namespace reaxis::python {
namespace {

using namespace nb::literals;

// Giving up the GIL and taking it back costs more than moving this much.
constexpr Index kMinBytesToReleaseGil = Index{16} << 10;

PyArrayObject* as_array(nb::handle object) {
  return reinterpret_cast<PyArrayObject*>(object.ptr());
}

void borrow(PyArrayObject* array, View& view) {
  view.data = PyArray_DATA(array);
  view.dtype = DType::opaque(PyArray_ITEMSIZE(array));
  for (int axis = 0; axis < PyArray_NDIM(array); ++axis) {
    view.shape.push_back(PyArray_DIM(array, axis));
    view.strides.push_back(PyArray_STRIDE(array, axis));
  }
}

bool is_plain_array(nb::handle object) {
  return PyArray_CheckExact(object.ptr()) && PyArray_ITEMSIZE(as_array(object)) > 0 &&
         !PyDataType_REFCHK(PyArray_DESCR(as_array(object)));
}

bool same_dtype(PyArray_Descr* a, PyArray_Descr* b) {
  return a == b || (a->type_num == b->type_num && PyArray_EquivTypes(a, b) != 0);
}

// `out` if it is dense and fits, a new array if it is None, and otherwise null.
nb::object result_like(PyArrayObject* x, const Dims& shape, nb::handle out) {
  PyArray_Descr* dtype = PyArray_DESCR(x);
  if (out.is_none()) {
    npy_intp extents[kMaxRank];
    std::copy(shape.begin(), shape.end(), extents);
    Py_INCREF(dtype);
    PyObject* made = PyArray_NewFromDescr(&PyArray_Type, dtype, shape.size(), extents, nullptr,
                                          nullptr, 0, nullptr);
    if (made == nullptr) throw nb::python_error();
    return nb::steal(made);
  }
  if (!PyArray_CheckExact(out.ptr())) return {};
  PyArrayObject* array = as_array(out);
  const bool fits = same_dtype(PyArray_DESCR(array), dtype) && PyArray_ISWRITEABLE(array) &&
                    PyArray_IS_C_CONTIGUOUS(array) && PyArray_NDIM(array) == shape.size() &&
                    std::equal(shape.begin(), shape.end(), PyArray_DIMS(array));
  return fits ? nb::borrow(out) : nb::object();
}

template <class Work>
void run_for(PyArrayObject* x, Work work) {
  std::optional<ReleasedGil> released;
  if (PyArray_NBYTES(x) >= kMinBytesToReleaseGil) released.emplace();
  work();
}

nb::object try_plan(const PermutePlan& plan, nb::handle dtype, nb::handle x, nb::handle out) {
  if (!is_plain_array(x) || !PyArray_DescrCheck(dtype.ptr()) ||
      !same_dtype(reinterpret_cast<PyArray_Descr*>(dtype.ptr()), PyArray_DESCR(as_array(x)))) {
    return nb::none();
  }
  View src;
  borrow(as_array(x), src);
  if (!same_geometry(plan.src, src)) return nb::none();
  nb::object result = result_like(as_array(x), plan.dst.shape, out);
  if (!result) return nb::none();
  run_for(as_array(x), [&] { plan.plan.run(src.data, PyArray_DATA(as_array(result))); });
  return result;
}

}  // namespace

nb::object try_permute(nb::handle x, nb::handle axes, nb::handle out, nb::handle threads) {
  if (!is_plain_array(x)) return nb::none();
  Options options;
  if (!threads.is_none()) {
    int overflow = 0;
    const long count =
        PyLong_CheckExact(threads.ptr()) ? PyLong_AsLongAndOverflow(threads.ptr(), &overflow) : 0;
    if (count < 1 || count > kMaxThreads) return nb::none();
    options.threads = static_cast<int>(count);
  }
  View src;
  borrow(as_array(x), src);
  Dims order;
  if (axes.is_none()) {
    order = reversed_axes(src.rank());
  } else if (!read_dims(axes.ptr(), order)) {
    return nb::none();
  }
  const Dims shape = permuted_shape(src.shape, order);
  nb::object result = result_like(as_array(x), shape, out);
  if (!result) return nb::none();
  void* const dst = PyArray_DATA(as_array(result));
  const bool is_dense = PyArray_IS_C_CONTIGUOUS(as_array(x));
  run_for(as_array(x), [&] {
    if (is_dense) {
      detail::permute_dense(src.data, src.dtype, dst, src.dtype, src.shape, order, options);
    } else {
      permute(src, View(dst, shape, src.dtype), order, options);
    }
  });
  return result;
}

void bind_numpy(nb::module_& module) {
  if (_import_array() < 0) throw nb::python_error();
  module.def(
      "numpy_view",
      [](nb::handle array, DType dtype) {
        if (!PyArray_Check(array.ptr())) throw nb::type_error("expected a NumPy array");
        View view;
        borrow(as_array(array), view);
        view.dtype = dtype;
        return view;
      },
      "array"_a, "dtype"_a);
  module.def("try_permute", try_permute, nb::arg().none(), nb::arg().none(), nb::arg().none(),
             nb::arg().none());
  module.def("try_plan", try_plan, nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg().none(),
             "For a CPU plan from `dtype` to a dense result of the same dtype.");
}

}  // namespace reaxis::python
