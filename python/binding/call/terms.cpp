#include "binding/call/terms.hpp"

#include <nanobind/stl/string.h>

#include "binding/call/numpy.hpp"
#include "core/fail.hpp"

namespace reaxis::python {
namespace {

bool is_plain_number(PyObject* value) {
  return PyFloat_Check(value) || PyLong_Check(value) || PyComplex_Check(value);
}

bool is_plain_list(PyObject* value) {
  return PyList_Check(value) || PyTuple_Check(value) || PyRange_Check(value);
}

// An array or a symbol as Python's numbers, and anything else as it is. A symbol gives examples
// and is noted in `traced`, unless that is null.
nb::object without_arrays(nb::handle value, const Label& name, nb::object* traced) {
  static Imported as_numbers("reaxis._tracing.symbols", "as_numbers");
  if (is_plain_number(value.ptr()) || is_plain_list(value.ptr())) return nb::borrow(value);
  if (numpy::is_array(value.ptr()) || numpy::is_scalar(value.ptr())) {
    return invoke_method(value, "tolist"_name);
  }
  const nb::object found = as_numbers(value, to_string(name), traced != nullptr);
  if (traced != nullptr && is_true(PyTuple_GetItem(found.ptr(), 1))) {
    if (!*traced) *traced = nb::dict();
    (*traced)[name.name] = value;
  }
  return nb::borrow(PyTuple_GetItem(found.ptr(), 0));
}

std::complex<double> as_number(nb::handle given, const Label& name, nb::object* traced = nullptr) {
  static Imported number_class("numbers", "Complex");
  if (PyFloat_Check(given.ptr())) return PyFloat_AsDouble(given.ptr());
  nb::object number = without_arrays(given, name, traced);
  if (!is_plain_number(number.ptr())) {
    if (!is_instance(number, number_class.get())) {
      fail(ErrorCode::invalid_type, name, " must be a number, not ", repr_of(given));
    }
    number = nb::steal(PyObject_CallFunctionObjArgs(reinterpret_cast<PyObject*>(&PyComplex_Type),
                                                    number.ptr(), nullptr));
  }
  const double real = number ? PyComplex_RealAsDouble(number.ptr()) : -1;
  if (real == -1 && PyErr_Occurred() != nullptr) {
    if (PyErr_ExceptionMatches(PyExc_OverflowError) == 0) throw nb::python_error();
    PyErr_Clear();
    refuse(name, " is too large for a float64");
  }
  return {real, PyComplex_Check(number.ptr()) ? PyComplex_ImagAsDouble(number.ptr()) : 0};
}

std::vector<double> as_table(nb::handle given, const Label& name, Terms& terms) {
  if (!given) return {};
  const nb::object values = without_arrays(given, name, &terms.traced);
  std::vector<double> table;
  const auto add = [&](nb::handle value, const Label& own) {
    const std::complex<double> number = as_number(value, own);
    if (number.imag() != 0) {
      fail(ErrorCode::invalid_type, name, " must be real, not ", repr_of(given));
    }
    table.push_back(number.real());
  };
  if (is_plain_list(values.ptr())) {
    table.reserve(nb::len(values));
    for (const nb::handle value : values) add(value, name.entries());
  } else {
    add(values, name);
  }
  if (table.empty()) refuse(name, " is empty");
  if (table.size() > 1 && !terms.channels && !terms.channel_name) {
    refuse(name, " has ", table.size(), " values, so it needs a channel_axis");
  }
  return table;
}

}  // namespace

void Terms::check(const Element& source, const Element& result) const {
  const bool moves_only = source.dtype().kind == DTypeKind::opaque;
  if (moves_only || result.dtype().kind == DTypeKind::opaque) {
    fail(ErrorCode::invalid_type, "cannot ",
         source == result ? "do arithmetic on" : concat("cast ", source, " to"), " ", result, ": ",
         moves_only ? source : result, " elements can only be moved");
  }
  check_arithmetic(source.dtype(), result.dtype(), {alpha, beta, conj});
}

PerChannel Terms::tables(const TensorDesc& result, const std::optional<Channels>& where) const {
  if (!where) return {TensorDesc({1}, result.dtype), 0, scale, offset};  // one channel for all
  if (where->factors.empty()) return {result, where->axis, scale, offset};
  // The same memory, with the axis split into its factors.
  TensorDesc apart({}, {}, result.dtype, result.device);
  for (int axis = 0; axis < result.rank(); ++axis) {
    Index inner = result.shape[axis];
    for (const Extent& factor : axis == where->axis ? where->factors : Extents{inner}) {
      inner /= std::max<Index>(factor.value, 1);
      apart.shape.push_back(factor.value);
      apart.strides.push_back(result.strides[axis] * inner);
    }
  }
  return {apart, where->axis + where->position, scale, offset};
}

bool GivenTerms::any() const {
  const auto differs = [](nb::handle value, long usual) {
    int overflow = 0;
    return value && (!PyLong_CheckExact(value.ptr()) ||
                     PyLong_AsLongAndOverflow(value.ptr(), &overflow) != usual);
  };
  return scale || offset || channel_axis || (conj && !conj.is(Py_False)) || differs(alpha, 1) ||
         differs(beta, 0);
}

std::optional<Terms> as_terms(const GivenTerms& given, bool takes_names) {
  Terms terms;
  if (given.conj) terms.conj = as_flag(given.conj, "conj");
  if (given.alpha) terms.alpha = as_number(given.alpha, "alpha", &terms.traced);
  if (given.beta) terms.beta = as_number(given.beta, "beta");
  if (const nb::handle axis = given.channel_axis) {
    if (takes_names && PyUnicode_Check(axis.ptr())) {
      terms.channel_name = Text(axis, "channel_axis").view();
    } else {
      terms.channels = {as_int(axis, "channel_axis")};
    }
    if (!given.scale && !given.offset) {
      refuse("channel_axis is ", repr_of(axis),
             ", but there is no scale or offset to run along it");
    }
  }
  terms.scale = as_table(given.scale, "scale", terms);
  terms.offset = as_table(given.offset, "offset", terms);
  if (terms.alpha == 1.0 && terms.beta == 0.0 && !terms.conj && !terms.has_tables()) return {};
  return terms;
}

}  // namespace reaxis::python
