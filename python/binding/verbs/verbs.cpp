// NumPy's verbs, from their arguments to a `Call`. `reaxis._api.verbs` declares them, and
// `reaxis._api.verb_arguments` brings the rarer forms of their arguments into the usual ones.
#include "binding/verbs/verbs.hpp"

#include <nanobind/stl/string_view.h>

#include "binding/call/functions.hpp"
#include "binding/call/numpy.hpp"
#include "binding/call/torch.hpp"
#include "core/fail.hpp"
#include "core/order.hpp"

namespace reaxis::python {
namespace {

using P = Parameter;
constexpr const char* kHelpers = "reaxis._api.verb_arguments";

bool is_list(nb::handle x) { return PyList_Check(x.ptr()) || PyTuple_Check(x.ptr()); }
bool is_usual(nb::handle x) { return numpy::is_array(x.ptr()) || torch::is_tensor(x.ptr()); }

// Of a list or a tuple.
nb::object item_of(nb::handle list, Py_ssize_t i) {
  return checked(PySequence_GetItem(list.ptr(), i));
}

nb::object as_array(nb::handle x) {
  static Imported convert(kHelpers, "as_array");
  return is_usual(x) ? nb::borrow(x) : convert(x);
}

// One integer, or several.
template <class Read>
Dims as_one_or_more(nb::handle given, const char* name, Read read) {
  static Imported is_one(kHelpers, "is_one_number");
  if (PyLong_Check(given.ptr()) || (!is_list(given) && is_true(is_one(given)))) {
    return {read(given, Label(name))};
  }
  check_sequence(given, name);
  Dims all;
  for (const nb::handle entry : given) all.push_back(read(entry, Label(name).entries()));
  return all;
}

Dims as_axes(nb::handle given) { return as_one_or_more(given, "axis", as_int); }

nb::object run(Call& call, const Arguments& arguments, nb::handle x) {
  static Imported axis_error("numpy.exceptions", "AxisError");
  if (!call.dtype) read_options(arguments, call);
  call.casts_as_numpy = true;
  try {
    return apply(call, x);
  } catch (const AxisOutOfRange& error) {
    PyErr_SetString(axis_error.get().ptr(), error.what());
    throw nb::python_error();
  }
}

nb::object call_flip(Arguments& arguments) {
  const nb::handle axis = arguments[P::axis];
  Call call("flip", axis ? Operation::flip(as_axes(axis)) : Operation::flip());
  return run(call, arguments, as_array(arguments[P::x]));
}

nb::object call_roll(Arguments& arguments) {
  ExtentReader extents;
  const Dims shifts =
      as_one_or_more(arguments[P::shift], "shift",
                     [&](nb::handle shift, Label name) { return extents.read(shift, name); });
  std::optional<Dims> axes;
  if (arguments[P::axis]) axes = as_axes(arguments[P::axis]);
  Call call("roll", Operation::roll(shifts, axes, extents.symbols()));
  call.symbols = extents.symbols();
  return run(call, arguments, as_array(arguments[P::x]));
}

// Whether the arrays, `out` and `dtype` have one type, which NumPy would keep.
bool have_one_type(nb::handle arrays, const Arguments& arguments) {
  if (!is_list(arrays) || arguments[P::dtype] || arguments[P::casting]) return false;
  nb::object first;
  const auto is_alike = [&](nb::handle array) {
    if (!is_usual(array)) return false;
    const bool is_numpy = numpy::is_array(array.ptr());
    const nb::object own =
        is_numpy ? nb::borrow(numpy::dtype_of(array.ptr())) : attribute(array, "dtype"_name);
    if (first) return own.is(first);
    first = own;
    DType read;
    return !is_numpy || (numpy::read_dtype(own.ptr(), read) && read.kind != DTypeKind::opaque &&
                         !read.is_swapped());
  };
  for (Py_ssize_t i = 0; i < Py_SIZE(arrays.ptr()); ++i) {
    if (!is_alike(item_of(arrays, i))) return false;
  }
  return !arguments[P::out] || is_alike(arguments[P::out]);
}

nb::object join(Call& call, const Arguments& arguments) {
  static Imported promoted(kHelpers, "promoted");
  const nb::handle arrays = arguments[P::arrays];
  call.whole_items = true;
  if (have_one_type(arrays, arguments)) return run(call, arguments, arrays);
  const nb::object found =
      promoted(arrays, arguments[P::out], arguments[P::dtype], arguments[P::casting]);
  read_options(arguments, call);
  call.dtype.emplace(nb::object(found[1]), "dtype");
  return run(call, arguments, nb::object(found[0]));
}

nb::object call_concatenate(Arguments& arguments) {
  const nb::handle axis = arguments[P::axis];
  Call call("concatenate", axis && axis.is_none()
                               ? Operation::pack("*")
                               : Operation::concatenate(axis ? as_int(axis, "axis") : 0));
  return join(call, arguments);
}

nb::object call_stack(Arguments& arguments) {
  const nb::handle axis = arguments[P::axis];
  Call call("stack", Operation::move_axis(0, axis ? as_int(axis, "axis") : 0));
  call.stacks = true;
  return join(call, arguments);
}

PadMode as_mode(nb::handle given) {
  constexpr std::string_view kNames[] = {"constant", "edge", "reflect", "symmetric", "wrap"};
  if (!given) return PadMode::constant;
  const std::string_view name =
      PyUnicode_Check(given.ptr()) ? nb::cast<std::string_view>(given) : "";
  const auto* const found = std::ranges::find(kNames, name);
  if (found == std::end(kNames)) {
    refuse("mode must be 'constant', 'edge', 'reflect', 'symmetric' or 'wrap', not ",
           repr_of(given), "; numpy.pad has those that compute");
  }
  return static_cast<PadMode>(found - kNames);
}

struct Widths {
  // A width, a pair, or a pair for each axis.
  Widths(nb::handle given, nb::handle x) {
    static Imported as_pairs(kHelpers, "as_pairs");
    if (PyLong_Check(given.ptr())) {
      add(given, given);
    } else if (!read_pairs(given)) {
      before.resize(0);
      after.resize(0);
      extents = {};
      for (const nb::handle pair : as_pairs(given, x)) add(pair);
    }
  }

  bool read_pairs(nb::handle given) {
    const auto is_pair = [](nb::handle pair) { return is_list(pair) && Py_SIZE(pair.ptr()) == 2; };
    if (!is_list(given) || Py_SIZE(given.ptr()) == 0) return false;
    if (is_pair(given) && PyLong_Check(item_of(given, 0).ptr()) &&
        PyLong_Check(item_of(given, 1).ptr())) {
      add(given);
      return true;
    }
    for (Py_ssize_t i = 0; i < Py_SIZE(given.ptr()); ++i) {
      const nb::object pair = item_of(given, i);
      if (!is_pair(pair)) return false;
      add(pair);
    }
    return true;
  }

  void add(nb::handle pair) { add(item_of(pair, 0), item_of(pair, 1)); }
  void add(nb::handle first, nb::handle second) {
    before.push_back(extents.read(first, Label("pad_width").entries()));
    after.push_back(extents.read(second, Label("pad_width").entries()));
    if (const Index least = std::min(before.back(), after.back()); least < 0) {
      refuse("pad_width has ", least, ", but a width cannot be negative");
    }
  }

  Dims before;
  Dims after;
  ExtentReader extents;
};

// The kind of the result's elements, if that is quickly known; otherwise opaque.
DTypeKind kind_of_result(const Arguments& arguments, nb::handle x) {
  if (arguments[P::dtype] || !is_usual(x)) return DTypeKind::opaque;
  return Element(attribute(x, "dtype"_name), "x").dtype().native().kind;
}

bool is_opaque(nb::handle x) {
  if (numpy::is_array(x.ptr())) return false;
  return Operands(x, false, "x", Operands::Use::read).is_opaque();
}

nb::object call_pad(Arguments& arguments) {
  static Imported as_constants(kHelpers, "as_constants");
  static Imported with_constants(kHelpers, "with_constants");
  const nb::object x = as_array(arguments[P::x]);
  const PadMode mode = as_mode(arguments[P::mode]);
  const Widths widths(arguments[P::pad_width], x);
  const Extents symbols = widths.extents.symbols();
  const auto pad_with = [&](const auto&... how) {
    Call call("pad", Operation::border(widths.before, widths.after, how...));
    call.symbols = symbols;
    return run(call, arguments, x);
  };
  const nb::handle given = arguments[P::constant_values];
  const bool is_zero = !given || (PyLong_CheckExact(given.ptr()) && !is_true(given));
  if (mode != PadMode::constant) {
    if (!is_zero) refuse("only mode 'constant' takes constant_values");
    return pad_with(mode, symbols);
  }
  // To NumPy's strings, 0 is "0".
  const DTypeKind kind = kind_of_result(arguments, x);
  if (is_zero && kind != DTypeKind::opaque) return pad_with(mode, symbols);

  const bool is_traced = !symbols.empty() || is_opaque(x);
  if (!is_traced && kind == DTypeKind::ieee_float && PyFloat_CheckExact(given.ptr())) {
    const double value = PyFloat_AsDouble(given.ptr());
    return pad_with(ConstView(&value, Dims{}));
  }
  const nb::object values = as_constants(given, x, arguments[P::dtype]);
  if (values.is_none()) return pad_with(mode, symbols);
  if (!is_traced) return pad_with(Operands(values, false, "values", Operands::Use::read).views[0]);
  return with_constants(pad_with(mode, symbols), values, arguments[P::pad_width], x,
                        arguments[P::out]);
}

// `x` itself where it is already dense in that order, and has the type.
template <bool kFortran>
nb::object call_as_dense(Arguments& arguments) {
  static Imported as_dense(kHelpers, "as_dense");
  static Imported transposed(kHelpers, "transposed");
  nb::object x = nb::borrow(arguments[P::x]);
  const bool is_numpy = numpy::is_array(x.ptr()) && numpy::rank_of(x.ptr()) > 0;
  if (is_numpy && !arguments[P::dtype]) {
    if (!arguments[P::out] && numpy::is_dense(x.ptr(), kFortran)) return x;
  } else if (!kFortran && !arguments[P::dtype] && torch::is_tensor(x.ptr()) &&
             is_true(attribute(x, "ndim"_name))) {
    if (!arguments[P::out] && is_true(invoke_method(x, "is_contiguous"_name))) return x;
  } else {
    const nb::object found = as_dense(x, arguments[P::dtype], kFortran);
    x = found[0];
    if (!arguments[P::out] && is_true(nb::object(found[1]))) return x;
  }
  const char* const name = kFortran ? "asfortranarray" : "ascontiguousarray";
  if (!kFortran || arguments[P::out]) {
    Call call(name, is_numpy ? Operation::permutation(identity_order(numpy::rank_of(x.ptr())))
                             : Operation::flip({}));
    return run(call, arguments, x);
  }
  Call call(name, Operation::permutation());
  const nb::object result = run(call, arguments, x);
  return is_numpy ? attribute(result, "T"_name) : transposed(result);
}

constexpr std::pair<std::string_view, Body> kVerbs[] = {{"ascontiguousarray", call_as_dense<false>},
                                                        {"asfortranarray", call_as_dense<true>},
                                                        {"concatenate", call_concatenate},
                                                        {"flip", call_flip},
                                                        {"pad", call_pad},
                                                        {"roll", call_roll},
                                                        {"stack", call_stack}};

}  // namespace

Body verb_named(std::string_view name) {
  for (const auto& [known, body] : kVerbs) {
    if (known == name) return body;
  }
  return nullptr;
}

}  // namespace reaxis::python
