// A call as the package sees it, where it has an array library do the work: see `_tracing`.
#include <nanobind/stl/complex.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "binding/call/call.hpp"
#include "binding/extents.hpp"

namespace reaxis::python {
namespace {

class TracedCall {
 public:
  TracedCall(const Call& checked, nb::handle elements) : call(checked) {
    for (const nb::handle element : elements) elements_.emplace_back(element, "x");
    types = call.settle(elements_);
  }
  // `types` refers to the members.
  TracedCall(const TracedCall&) = delete;
  TracedCall& operator=(const TracedCall&) = delete;
  ~TracedCall() = default;

  void check_shapes(const std::vector<Dims>& shapes) const {
    std::vector<TensorDesc> moved;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      const TensorDesc source(shapes[i], elements_.at(i).dtype());
      moved.push_back(types.is_packed ? as_nibbles(source, "x") : source);
    }
    call.check_sources(moved);
    const Dims shape = call.whole_operation().result_shapes(moved, types.moved())[0];
    if (types.is_packed) static_cast<void>(packed_shape(shape, types.result->dtype()));
    if (call.terms && call.terms->has_tables()) {
      static_cast<void>(call.terms->tables({shape, types.result->dtype()}, call.channels(moved)));
    }
  }

  [[nodiscard]] nb::object steps(nb::handle given) const {
    std::vector<Extents> shapes = to_shapes(given);
    if (call.prepared != nullptr) {
      // The trace is tied to this shape, as what was prepared is.
      Dims shape;
      for (const Extent& extent : shapes.at(0)) {
        shape.push_back(extent.symbol ? extent.symbol->pin() : extent.value);
      }
      call.prepared->check_shape(shape);
    }
    return to_python(call.whole_operation().steps(std::move(shapes), types.moved()));
  }

  [[nodiscard]] nb::object channels(nb::handle shapes) const {
    const std::optional<Channels> found = call.channels(to_shapes(shapes));
    if (!found) return nb::none();
    return nb::make_tuple(found->axis, to_python(found->factors), found->position);
  }

  Call call;
  Types types;

 private:
  std::vector<Element> elements_;
};

nb::object or_none(const nb::object& value) { return value ? value : nb::none(); }

nb::object as_python_number(std::complex<double> number) {
  return number.imag() == 0 ? nb::cast(number.real()) : nb::cast(number);
}

void bind_terms(nb::module_& module) {
  nb::class_<Terms>(module, "Terms", "alpha * conj?(x) * scale[c] + offset[c] + beta * out")
      .def_ro("conj", &Terms::conj)
      .def_prop_ro("scales",
                   [](const Terms& self) {
                     return self.alpha != 1.0 || self.beta != 0.0 || self.has_tables();
                   })
      .def(
          "given",
          [](const Terms& self) {
            nb::dict values;
            values["alpha"] = as_python_number(self.alpha);
            if (self.beta != 0.0) values["beta"] = as_python_number(self.beta);
            if (!self.scale.empty()) values["scale"] = self.scale;
            if (!self.offset.empty()) values["offset"] = self.offset;
            if (self.traced) values.update(self.traced);
            return values;
          },
          nb::sig("def given(self) -> dict[str, typing.Any]"),
          "Alpha, and each other term that there is: a number, a list, or what a tracer passed.");
}

}  // namespace

nb::object run_traced(const Call& call, nb::handle x) {
  static Imported run("reaxis._tracing.lowering", "run");
  return run(call, x);
}

void bind_traced_calls(nb::module_& module) {
  using namespace nb::literals;
  bind_terms(module);
  nb::class_<Call>(module, "Call")
      .def_prop_ro("name", &Call::full_name)
      .def_prop_ro("operation", &Call::whole_operation)
      .def_prop_ro("takes_list", &Call::takes_list)
      .def_ro("casts_as_numpy", &Call::casts_as_numpy)
      .def_prop_ro("has_stream", [](const Call& self) { return self.stream.is_valid(); })
      .def_prop_ro("terms", [](const Call& self) { return self.terms; })
      .def_prop_ro(
          "out", [](const Call& self) { return or_none(self.out); },
          nb::sig("def out(self) -> typing.Any"))
      .def_prop_ro(
          "device", [](const Call& self) { return or_none(self.device); },
          nb::sig("def device(self) -> typing.Any"))
      .def_prop_ro(
          "symbols", [](const Call& self) { return to_python(self.symbols); },
          nb::sig("def symbols(self) -> tuple[typing.Any, ...]"));
  nb::class_<TracedCall>(module, "TracedCall", "A call that suits sources of these element types.")
      .def(nb::init<const Call&, nb::handle>(), "call"_a, "elements"_a)
      .def_prop_ro(
          "result", [](const TracedCall& self) { return self.types.result->described(); },
          nb::sig("def result(self) -> typing.Any"))
      .def_prop_ro("moved", [](const TracedCall& self) { return self.types.moved(); })
      .def_prop_ro("is_packed", [](const TracedCall& self) { return self.types.is_packed; })
      .def("check_shapes", &TracedCall::check_shapes, "shapes"_a)
      .def(
          "check_out",
          [](const TracedCall& self, nb::handle element, const Dims& shape, const Dims& wanted) {
            self.call.check_out(Element(element, "out"), shape, self.types, wanted);
          },
          "element"_a, "shape"_a, "wanted"_a)
      .def("steps", &TracedCall::steps, "shapes"_a,
           nb::sig("def steps(self, shapes: object) -> list[typing.Any] | None"))
      .def("channels", &TracedCall::channels, "shapes"_a,
           nb::sig("def channels(self, shapes: object) -> typing.Any"));
}

}  // namespace reaxis::python
