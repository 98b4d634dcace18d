#include <nanobind/operators.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "binding/binding.hpp"
#include "core/named_types.hpp"
#include "reaxis/move.hpp"

namespace reaxis::python {
namespace {

using namespace nb::literals;

void bind_elements(nb::module_& module) {
  nb::class_<DType>(module, "DType")
      .def(
          "__init__",
          [](DType* self, const std::string& name, Index bits) {
            new (self) DType(find_dtype(name).value_or(DType{DTypeKind::opaque, bits}));
          },
          "name"_a, "bits"_a, "The numeric type of this name, or else an opaque one of this size.")
      .def_ro("bits", &DType::bits)
      .def_prop_ro("is_opaque", [](DType dtype) { return dtype.kind == DTypeKind::opaque; })
      .def(
          "__eq__",
          [](DType a, nb::handle b) { return nb::isinstance<DType>(b) && a == nb::cast<DType>(b); })
      .def("__str__", [](DType dtype) { return to_string(dtype); });

  module.def(
      "named_types",
      [] {
        std::map<std::string_view, std::pair<Index, int>> all;
        for (const auto& [name, dtype, packed] : kNamedTypes) all[name] = {dtype.bits, packed};
        return all;
      },
      "For each: the bits of an item, and of an element if it packs several, or else 0.");

  nb::class_<Device>(module, "Device")
      .def(nb::init<>())
      .def_static("cuda", &Device::cuda, "index"_a)
      .def_ro("index", &Device::index)
      .def_prop_ro("is_cpu", &Device::is_cpu)
      .def("__eq__",
           [](Device a, nb::handle b) {
             return nb::isinstance<Device>(b) && a == nb::cast<Device>(b);
           })
      .def("__str__", [](Device device) { return to_string(device); });
}

void bind_view(nb::module_& module) {
  nb::class_<View>(module, "View", "Borrowed memory: whoever makes one keeps its array alive.")
      .def(
          "__init__",
          [](View* self, std::uintptr_t address, const Dims& shape,
             const std::optional<Dims>& strides, DType dtype, Device device) {
            new (self) View(reinterpret_cast<void*>(address), shape,
                            strides ? *strides : dense_strides(shape, dtype), dtype, device);
          },
          "address"_a, "shape"_a, "strides"_a.none(), "dtype"_a, "device"_a)
      .def_prop_ro("address",
                   [](const View& view) { return reinterpret_cast<std::uintptr_t>(view.data); })
      .def_prop_ro("shape", [](const View& view) { return view.shape; })
      .def_prop_ro("strides", [](const View& view) { return view.strides; })
      .def_prop_ro("dtype", [](const View& view) { return view.dtype; })
      .def_prop_ro("device", [](const View& view) { return view.device; })
      .def_prop_ro("is_dense", [](const View& view) { return view.is_dense(); })
      .def_prop_ro("dense_bytes", [](const View& view) { return view.dense_bytes(); })
      .def(
          "check_destination",
          [](const View& view, const char* name) { check_destination(view, name); }, "name"_a);
}

void bind_move(nb::module_& module) {
  nb::class_<Axis>(module, "Axis")
      .def_ro("extent", &Axis::extent)
      .def_ro("src_stride", &Axis::src_stride)
      .def_ro("dst_stride", &Axis::dst_stride)
      .def_ro("padding", &Axis::padding);
  nb::class_<Move>(module, "Move").def_prop_ro("axes", [](const Move& move) {
    return std::vector<Axis>(move.axes.begin(), move.axes.end());
  });
}

}  // namespace

void bind_types(nb::module_& module) {
  bind_elements(module);
  bind_view(module);
  bind_move(module);
}

}  // namespace reaxis::python
