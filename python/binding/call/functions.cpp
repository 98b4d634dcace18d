// Each array function, from its arguments to a `Call`. `reaxis._api` declares them.
#include "binding/call/functions.hpp"

#include <nanobind/stl/string_view.h>

#include "binding/call/numpy.hpp"
#include "binding/verbs/verbs.hpp"
#include "core/fail.hpp"

namespace reaxis::python {
namespace {

using P = Parameter;

bool is_list(nb::handle x) { return PyList_Check(x.ptr()) || PyTuple_Check(x.ptr()); }

nb::object call_permute(Arguments& arguments) {
  const nb::handle axes = arguments[P::axes];
  Call call("permute",
            axes ? Operation::permutation(as_dims(axes, "axes")) : Operation::permutation());
  call.stacks = is_list(arguments[P::x]);
  read_options(arguments, call);
  return apply(call, arguments[P::x]);
}

bool is_integer(nb::handle value) {
  static Imported is_extent("reaxis._tracing.symbols", "is_extent");
  if (PyLong_Check(value.ptr())) return !PyBool_Check(value.ptr());
  return numpy::is_integer(value.ptr()) || is_true(is_extent(value));
}

// The sizes of a pattern's axes: `sizes`, and keywords. An integer keyword that names an axis is
// its size even if it also names an option, unless `sizes` has it. It is then taken from
// `arguments`.
AxisSizes read_sizes(Arguments& arguments, std::string_view pattern, bool repeats,
                     ExtentReader& extents) {
  static Imported mapping("collections.abc", "Mapping");
  AxisSizes sizes;
  const auto add = [&](nb::handle name, nb::handle extent) {
    const Text text(name, "each key of sizes");
    sizes.push_back({std::string(text.view()), extents.read(extent, {"the size of ", name})});
  };
  const nb::handle given = arguments[P::sizes];
  const bool has_mapping =
      given && (PyDict_Check(given.ptr()) || is_instance(given, mapping.get()));
  if (has_mapping) {
    for (const nb::handle item : invoke_method(given, "items"_name))
      add(nb::object(item[0]), nb::object(item[1]));
    arguments.drop(P::sizes);
  }
  const std::size_t mapped = sizes.size();
  for (Py_ssize_t i = 0; i < arguments.keyword_count(); ++i) {
    const auto [name, value, parameter] = arguments.keyword(i);
    if (parameter != P::none) {
      const std::string_view option = kParameterNames[static_cast<int>(parameter)];
      if (!arguments[parameter] || pattern.find(option) == std::string_view::npos ||
          !pattern_names(pattern, option, repeats) ||
          std::ranges::count(std::span(sizes).first(mapped), option, &AxisSize::name) > 0 ||
          !is_integer(value)) {
        continue;
      }
      arguments.drop(parameter);
    }
    add(name, value);
  }
  if (arguments[P::sizes]) {
    fail(ErrorCode::invalid_type, "sizes must map names of axes to extents, not ", repr_of(given));
  }
  return sizes;
}

template <bool kRepeats>
nb::object call_pattern(Arguments& arguments) {
  const Text pattern(arguments[P::pattern], "pattern");
  ExtentReader extents;
  AxisSizes sizes = read_sizes(arguments, pattern.view(), kRepeats, extents);
  const bool pads = arguments[P::pad] && as_flag(arguments[P::pad], "pad");
  Extents symbols = extents.symbols();
  Call call(kRepeats ? "repeat" : "rearrange",
            Operation::pattern(pattern.view(), std::move(sizes), {kRepeats, pads}, symbols));
  call.stacks = is_list(arguments[P::x]);
  call.symbols = std::move(symbols);
  read_options(arguments, call, true);
  return apply(call, arguments[P::x]);
}

nb::object call_convert(Arguments& arguments) {
  auto [from, to] =
      as_layouts(arguments[P::src], arguments[P::dst], arguments[P::c0], {"src", "dst"});
  ExtentReader extents;
  Conversion conversion{std::move(from), std::move(to)};
  if (arguments[P::shape]) conversion.shape = extents.read_shape(arguments[P::shape], "shape");
  Call call("convert", Operation::layout(std::move(conversion), extents.symbols()));
  call.symbols = extents.symbols();
  read_options(arguments, call);
  return apply(call, arguments[P::x]);
}

nb::object call_join(Arguments& arguments) {
  const nb::handle x = arguments[P::x];
  if (!is_list(x))
    fail(ErrorCode::invalid_type, "x must be a list of arrays, not ", type_name_of(x));
  Call call("pack", Operation::pack(Text(arguments[P::pattern], "pattern").view()));
  call.whole_items = true;
  read_options(arguments, call);
  return apply(call, x);
}

nb::object call_unpack(Arguments& arguments) {
  static Imported iterable("collections.abc", "Iterable");
  const nb::handle shapes = arguments[P::shapes];
  if (!is_list(shapes) && (PyUnicode_Check(shapes.ptr()) || !is_instance(shapes, iterable.get()))) {
    fail(ErrorCode::invalid_type, "shapes must be a list of shapes, not ", repr_of(shapes));
  }
  ExtentReader extents;
  std::vector<Dims> stars;
  if (is_list(shapes)) stars.reserve(nb::len(shapes));
  for (const nb::handle star : shapes) {
    stars.push_back(extents.read_shape(star, {"shapes", std::ssize(stars)}));
  }
  if (stars.empty()) refuse("shapes is empty, so there are no parts");
  Call call("unpack", Operation::unpack(Text(arguments[P::pattern], "pattern").view(),
                                        std::move(stars), extents.symbols()));
  call.whole_items = true;
  call.symbols = extents.symbols();
  read_options(arguments, call);
  return apply(call, arguments[P::x]);
}

constexpr std::pair<std::string_view, Body> kBodies[] = {
    {"permute", call_permute},      {"rearrange", call_pattern<false>},
    {"repeat", call_pattern<true>}, {"convert", call_convert},
    {"_join", call_join},           {"unpack", call_unpack},
    {"_run_plan", call_plan},       {"permute_inplace", call_permute_inplace}};

}  // namespace

void read_options(const Arguments& arguments, Call& call, bool takes_axis_names) {
  if (!arguments.has_options()) return;
  call.out = nb::borrow(arguments[P::out]);
  call.stream = nb::borrow(arguments[P::stream]);
  call.device = nb::borrow(arguments[P::device]);
  call.threads = as_threads(arguments[P::threads]);
  call.has_bits = as_bits(arguments[P::bits]);
  if (arguments[P::dtype]) call.dtype.emplace(arguments[P::dtype], "dtype");
  const GivenTerms terms{arguments[P::alpha], arguments[P::beta],   arguments[P::conj],
                         arguments[P::scale], arguments[P::offset], arguments[P::channel_axis]};
  if (terms.any()) call.terms = as_terms(terms, takes_axis_names);
}

void bind_functions(nb::module_& module) {
  module.def(
      "array_function",
      [](nb::handle declaration) {
        const nb::object name = declaration.attr("__name__");
        for (const auto& [known, body] : kBodies) {
          if (known == nb::cast<std::string_view>(name))
            return make_array_function(declaration, body);
        }
        if (const Body body = verb_named(nb::cast<std::string_view>(name))) {
          return make_array_function(declaration, body);
        }
        refuse("there is no array function ", repr_of(name));
      },
      nb::arg("declaration"), nb::sig("def array_function(declaration: object) -> typing.Any"),
      "The function of this name, which takes its arguments as the declaration does.");
}

}  // namespace reaxis::python
