#include "binding/extents.hpp"

#include "binding/package.hpp"

namespace reaxis::python {
namespace {

class PythonSymbol final : public Symbol {
 public:
  explicit PythonSymbol(nb::handle value) : object(nb::borrow(value)) {}

  [[nodiscard]] Extent combine(const Extent& left, Operator how,
                               const Extent& right) const override {
    constexpr binaryfunc kFunctions[] = {PyNumber_Add, PyNumber_Subtract, PyNumber_Multiply,
                                         PyNumber_FloorDivide};
    const binaryfunc function = kFunctions[static_cast<int>(how)];
    return to_extent(checked(function(to_python(left).ptr(), to_python(right).ptr())));
  }

  [[nodiscard]] Index pin() const override {
    return nb::cast<Index>(checked(PyNumber_Index(object.ptr())));
  }

  nb::object object;
};

}  // namespace

Extent to_extent(nb::handle value) {
  if (PyLong_CheckExact(value.ptr())) return nb::cast<Index>(value);
  static Imported example("reaxis._tracing.symbols", "example");
  const nb::object known = example(value);
  return {known.is_none() ? 1 : nb::cast<Index>(known), std::make_shared<PythonSymbol>(value)};
}

Extents to_extents(nb::handle values) {
  Extents extents;
  for (const nb::handle value : values) extents.push_back(to_extent(value));
  return extents;
}

std::vector<Extents> to_shapes(nb::handle shapes) {
  std::vector<Extents> all;
  for (const nb::handle shape : shapes) all.push_back(to_extents(shape));
  return all;
}

nb::object to_python(const Extent& extent) {
  if (!extent.symbol) return nb::int_(extent.value);
  return static_cast<const PythonSymbol&>(*extent.symbol).object;
}

nb::tuple to_python(const Extents& extents) {
  nb::list values;
  for (const Extent& extent : extents) values.append(to_python(extent));
  return nb::tuple(values);
}

nb::object to_python(const std::optional<Steps>& steps) {
  if (!steps) return nb::none();
  nb::list all;
  for (const Step& step : *steps) {
    nb::list entry;
    entry.append(to_string(step.verb));
    for (const Extents& argument : step.arguments) entry.append(to_python(argument));
    all.append(nb::tuple(entry));
  }
  return all;
}

}  // namespace reaxis::python
