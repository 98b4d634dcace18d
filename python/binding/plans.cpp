#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "binding/binding.hpp"
#include "binding/operation.hpp"
#include "core/fail.hpp"
#include "reaxis/permute.hpp"

namespace reaxis::python {
namespace {

using namespace nb::literals;

// Strides that are never stepped over may differ.
bool same_geometry(const TensorDesc& planned, const TensorDesc& actual) {
  if (planned.shape != actual.shape) return false;
  bool same = true;
  for (int axis = 0; axis < planned.rank(); ++axis) {
    if (planned.shape[axis] == 0) return true;
    same &= planned.shape[axis] == 1 || planned.strides[axis] == actual.strides[axis];
  }
  return same;
}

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

class Permutation : public OldOperation {
 public:
  /// Without `axes`, they are reversed.
  explicit Permutation(const std::optional<Dims>& axes) : axes_(axes) {}

  [[nodiscard]] Dims order(int rank) const { return axes_ ? *axes_ : reversed_axes(rank); }

  [[nodiscard]] Dims result_shape(const TensorDesc& src, DType /*dtype*/) const override {
    return permuted_shape(src.shape, order(src.rank()));
  }
  [[nodiscard]] Step prepare(const TensorDesc& /*src*/, const TensorDesc& /*dst*/) const override {
    return [this](const View& src, const View& dst, const Options& options) {
      permute(src, dst, order(src.rank()), options);
    };
  }

 private:
  std::optional<Dims> axes_;
};

/// A plan with the tensors that it was made for, since Python callers pass arrays, not pointers.
class PermutePlan : public OldOperation {
 public:
  PermutePlan(const TensorDesc& src, const TensorDesc& dst, const Dims& axes, int threads,
              bool measure)
      : plan_(reaxis::plan(
            src, dst, axes,
            {.threads = threads, .effort = measure ? Effort::measure : Effort::estimate})),
        src_(src),
        dst_(dst) {}

  [[nodiscard]] const Plan& plan() const { return plan_; }

  [[nodiscard]] Dims result_shape(const TensorDesc& /*src*/, DType /*dtype*/) const override {
    return dst_.shape;
  }
  [[nodiscard]] Step prepare(const TensorDesc& src, const TensorDesc& dst) const override {
    check_operand(src_, src, "x");
    check_operand(dst_, dst, "out");
    return [this](const View& from, const View& to, const Options& options) {
      plan_.run(from.data, to.data, {.arithmetic = options.arithmetic, .stream = options.stream});
    };
  }

 private:
  Plan plan_;
  TensorDesc src_;
  TensorDesc dst_;
};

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

void bind_old_operations(nb::module_& module) {
  nb::class_<OldOperation>(module, "OldOperation")
      .def(
          "result_shape",
          [](const OldOperation& self, const View& src, DType dtype) {
            return self.result_shape(src, dtype);
          },
          "source"_a, "dtype"_a)
      .def(
          "run",
          [](const OldOperation& self, const View& src, const View& dst, const Options& options) {
            self.prepare(src, dst)(src, dst, options);
          },
          "source"_a, "result"_a, "options"_a, WithoutGil());
  nb::class_<Permutation, OldOperation>(module, "Permutation")
      .def(nb::init<const std::optional<Dims>&>(), "axes"_a.none())
      .def("order", &Permutation::order, "rank"_a);
  nb::class_<PermutePlan, OldOperation>(module, "PermutePlan")
      .def(nb::init<const View&, const View&, const Dims&, int, bool>(), "src"_a, "dst"_a, "axes"_a,
           "threads"_a, "measure"_a, "The views' addresses are not used.")
      .def_prop_ro("info", [](const PermutePlan& self) { return self.plan().info(); })
      .def("__str__", [](const PermutePlan& self) { return to_string(self.plan()); });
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
  bind_old_operations(module);

  module.def("normalize_axes", normalize_axes, "axes"_a, "rank"_a);
  module.def("reversed_axes", reversed_axes, "rank"_a);
  module.def("inverse_axes", inverse_axes, "axes"_a);
  module.def("permuted_shape", permuted_shape, "shape"_a, "axes"_a);
}

}  // namespace reaxis::python
