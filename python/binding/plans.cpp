#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "binding/binding.hpp"
#include "binding/permute_plan.hpp"
#include "core/fail.hpp"
#include "reaxis/permute.hpp"

namespace reaxis::python {
namespace {

using namespace nb::literals;

void check_operand(const TensorDesc& planned, const TensorDesc& actual, const char* name) {
  if (planned.device != actual.device) {
    refuse(name, " is on ", actual.device, ", but the plan was made for ", planned.device);
  }
  if (planned.dtype != actual.dtype) {
    fail(ErrorCode::invalid_type, name, " has dtype ", actual.dtype, ", but the plan was made for ",
         planned.dtype);
  }
  if (!same_geometry(planned, actual)) {
    refuse(name, " has shape ", actual.shape, " and byte strides ", actual.strides,
           ", but the plan was made for shape ", planned.shape, " and byte strides ",
           planned.strides);
  }
}

void bind_plan_info(nb::module_& module) {
  nb::class_<PlanInfo>(module, "PlanInfo")
      .def_prop_ro("strategy", [](const PlanInfo& info) { return to_string(info.strategy); })
      .def_ro("kernel", &PlanInfo::kernel)
      .def_ro("move", &PlanInfo::move)
      .def_ro("tile", &PlanInfo::tile)
      .def_ro("tile_order", &PlanInfo::tile_order)
      .def_ro("tile_count", &PlanInfo::tile_count)
      .def_ro("workers", &PlanInfo::workers)
      .def_ro("streaming", &PlanInfo::streaming)
      .def_ro("workspace_bytes", &PlanInfo::workspace_bytes);
}

void bind_permute_plan(nb::module_& module) {
  nb::class_<PermutePlan>(module, "PermutePlan")
      .def(
          "__init__",
          [](PermutePlan* self, const View& src, const View& dst, const Dims& axes, int threads) {
            new (self) PermutePlan{plan(src, dst, axes, {.threads = threads}), src, dst};
          },
          "src"_a, "dst"_a, "axes"_a, "threads"_a, "The views' addresses are not used.")
      .def(
          "run",
          [](const PermutePlan& self, const View& src, const View& dst, const Options& options) {
            check_operand(self.src, src, "x");
            check_operand(self.dst, dst, "out");
            self.plan.run(src.data, dst.data,
                          {.arithmetic = options.arithmetic, .stream = options.stream});
          },
          "src"_a, "dst"_a, "options"_a, WithoutGil())
      .def_prop_ro("info", [](const PermutePlan& self) { return self.plan.info(); })
      .def("__str__", [](const PermutePlan& self) { return to_string(self.plan); });
}

}  // namespace

void bind_plans(nb::module_& module) {
  nb::class_<Options>(module, "Options")
      .def(
          "__init__",
          [](Options* self, int threads, const std::optional<Arithmetic>& arithmetic,
             std::uintptr_t stream) {
            new (self) Options{threads, arithmetic.value_or(Arithmetic{}),
                               reinterpret_cast<void*>(stream)};
          },
          "threads"_a, "arithmetic"_a.none(), "stream"_a, nb::keep_alive<1, 3>());
  bind_plan_info(module);
  bind_permute_plan(module);

  module.def("normalize_axes", normalize_axes, "axes"_a, "rank"_a);
  module.def("reversed_axes", reversed_axes, "rank"_a);
  module.def("inverse_axes", inverse_axes, "axes"_a);
  module.def("permuted_shape", permuted_shape, "shape"_a, "axes"_a);
  module.def(
      "permute",
      [](const View& src, const View& dst, const Dims& axes, const Options& options) {
        permute(src, dst, axes, options);
      },
      "src"_a, "dst"_a, "axes"_a, "options"_a, WithoutGil());
}

}  // namespace reaxis::python
