#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "binding/binding.hpp"
#include "reaxis/ascend/scenes.hpp"
#include "reaxis/convert.hpp"

namespace reaxis::python {
namespace {

using namespace nb::literals;

void bind_convert(nb::module_& module) {
  module.def("layout_names", layout_names);
  nb::class_<Layout>(module, "Layout")
      .def(nb::init<const std::string&, std::optional<Index>, std::optional<Index>>(), "name"_a,
           "c0"_a.none(), "groups"_a = nb::none())
      .def_prop_ro("name", &Layout::name)
      .def_prop_ro("full_name", &Layout::full_name)
      .def_prop_ro("tag", &Layout::tag)
      .def_prop_ro("c0", &Layout::c0)
      .def_prop_ro("groups", &Layout::groups)
      .def_prop_ro("acl_format", &Layout::acl_format)
      .def_prop_ro("is_plain", &Layout::is_plain)
      .def_prop_ro("has_open_c0", &Layout::has_open_c0)
      .def_prop_ro("takes_any_rank", &Layout::takes_any_rank)
      .def_prop_ro("names_no_axes", &Layout::names_no_axes)
      .def("natural_order", &Layout::natural_order, "rank"_a)
      .def("is_same_as", &Layout::is_same_as, "other"_a)
      .def("storage_shape", &Layout::storage_shape, "shape"_a, "dtype"_a);

  nb::class_<Conversion>(module, "Conversion")
      .def(nb::init<const Layout&, const Layout&, const std::optional<Dims>&>(), "src"_a, "dst"_a,
           "shape"_a.none());
  module.def(
      "as_nibbles",
      [](const View& packed, const char* name) {
        return View(packed.data, as_nibbles(packed, name));
      },
      "packed"_a, "name"_a);
  module.def("packed_shape", packed_shape, "nibbles"_a, "item"_a);
  module.def("logical_shape", logical_shape, "src_shape"_a, "conversion"_a);
  module.def("converted_shape", converted_shape, "src_shape"_a, "conversion"_a, "dst_dtype"_a);
}

void bind_scenes(nb::module_& module) {
  using ascend::Scene;
  nb::class_<Scene>(module, "Scene")
      .def(
          "__init__",
          [](Scene* self, Index number, const Dims& shape, bool dense, bool kernel_variant) {
            using enum ascend::SceneVariant;
            new (self)
                Scene(ascend::scene_type(number), shape, {dense, kernel_variant ? kernel : manual});
          },
          "number"_a, "shape"_a, "dense"_a, "kernel_variant"_a)
      .def_prop_ro("source_shape", &Scene::source_shape)
      .def_prop_ro("result_shape", &Scene::result_shape)
      .def("operation", ascend::operation_of, "flat"_a);
  module.def(
      "scene_tmp_size",
      [](Index number, const Dims& shape, DType dtype) {
        const ascend::TmpSize size = ascend::tmp_size(ascend::scene_type(number), shape, dtype);
        return std::pair(size.min_bytes, size.max_bytes);
      },
      "number"_a, "shape"_a, "dtype"_a);
}

}  // namespace

void bind_layouts(nb::module_& module) {
  bind_convert(module);
  bind_scenes(module);
}

}  // namespace reaxis::python
