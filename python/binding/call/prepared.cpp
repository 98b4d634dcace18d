// Calls of what was made beforehand: a plan, or an operation that the package has built.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "binding/call/functions.hpp"
#include "core/fail.hpp"
#include "reaxis/ascend/tiling.hpp"
#include "reaxis/permute.hpp"

namespace reaxis::python {
namespace {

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
  if (!same_geometry(planned, actual)) {
    refuse(name, " has shape ", actual.shape, " and byte strides ", actual.strides,
           ", but the plan was made for shape ", planned.shape, " and byte strides ",
           planned.strides);
  }
}

/// A plan with the tensors that it was made for, since Python callers pass arrays, not pointers.
class PermutePlan final : public Prepared {
 public:
  PermutePlan(const View& src, const View& dst, const Dims& order, nb::handle dtype,
              nb::handle out_dtype, int thread_count, bool measure)
      : axes(order),
        source_element(dtype, "dtype"),
        result_element(out_dtype, "out_dtype"),
        threads(thread_count),
        plan(plan_for(src, dst, measure)),
        src_(src),
        dst_(dst) {}

  void check_element(const Element& element) const override {
    if (element == source_element) return;
    fail(ErrorCode::invalid_type, "x has dtype ", element, ", but the plan was made for ",
         source_element);
  }

  void check_shape(const Dims& shape) const override {
    if (shape == src_.shape) return;
    refuse("x has shape ", as_tuple(shape), ", but the plan was made for ", as_tuple(src_.shape));
  }

  void run(const ConstView& src, const View& dst, const Options& options) const override {
    check_operand(src_, src, "x");
    check_operand(dst_, dst, "out");
    plan.run(src.data, dst.data, {.arithmetic = options.arithmetic, .stream = options.stream});
  }

  Dims axes;
  Element source_element;
  Element result_element;
  int threads;
  Plan plan;
  /// Where the result has gaps or another order.
  bool needs_out = false;

 private:
  [[nodiscard]] Plan plan_for(const View& src, const View& dst, bool measure) const {
    if (source_element != result_element) Terms().check(source_element, result_element);
    return reaxis::plan(
        src, dst, axes,
        {.threads = threads, .effort = measure ? Effort::measure : Effort::estimate});
  }

  TensorDesc src_;
  TensorDesc dst_;
};

/// Permutes by a tiling's kernel. It borrows the tiling, which no gradient uses.
class Tiled final : public Prepared {
 public:
  explicit Tiled(const ascend::Tiling& tiling) : tiling_(tiling) {}

  void check_shape(const Dims& shape) const override {
    const Dims& planned = tiling_.info().shape;
    if (shape == planned) return;
    refuse("x has shape ", as_tuple(shape), ", but the tiling is for ", as_tuple(planned));
  }
  void run(const ConstView& src, const View& dst, const Options& /*options*/) const override {
    tiling_.run(src, dst);
  }

 private:
  const ascend::Tiling& tiling_;
};

nb::object apply_operation(const Operation& operation, nb::handle x, const std::string& name,
                           nb::handle out, nb::handle threads, nb::handle stream,
                           const ascend::Tiling* tiling) {
  // Interned for good, since a node of autograd may outlive the string.
  const nb::handle lasting = checked(PyUnicode_InternFromString(name.c_str())).release();
  Call call(PyUnicode_AsUTF8AndSize(lasting.ptr(), nullptr), Operation(operation));
  if (!out.is_none()) call.out = nb::borrow(out);
  if (!stream.is_none()) call.stream = nb::borrow(stream);
  if (!threads.is_none()) call.threads = as_threads(threads);
  if (tiling != nullptr) {
    call.prepared_owner = nb::cast(Tiled(*tiling));
    call.prepared = nb::inst_ptr<Tiled>(call.prepared_owner);
  }
  return apply(call, x);
}

}  // namespace

nb::object call_plan(Arguments& arguments) {
  nb::object owner = attribute(arguments[Parameter::plan], "_core"_name);
  const auto& plan = nb::cast<const PermutePlan&>(owner);
  Call call("plan", Operation::permutation(plan.axes));
  read_options(arguments, call);
  if (plan.needs_out && !call.out) refuse("a plan that was made with out_strides needs an out");
  call.threads = plan.threads;
  call.dtype = plan.result_element;
  call.prepared = &plan;
  call.prepared_owner = std::move(owner);
  return apply(call, arguments[Parameter::x]);
}

void bind_plans(nb::module_& module) {
  using namespace nb::literals;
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
  nb::class_<PermutePlan>(module, "PermutePlan")
      .def(nb::init<const View&, const View&, const Dims&, nb::handle, nb::handle, int, bool>(),
           "src"_a, "dst"_a, "axes"_a, "dtype"_a, "out_dtype"_a, "threads"_a, "measure"_a,
           "The views' addresses are not used.")
      .def_ro("axes", &PermutePlan::axes)
      .def_rw("needs_out", &PermutePlan::needs_out)
      .def_prop_ro("info", [](const PermutePlan& self) { return self.plan.info(); })
      .def(
          "run",
          [](const PermutePlan& self, const View& src, const View& dst) { self.run(src, dst, {}); },
          "src"_a, "dst"_a, WithoutGil())
      .def("__str__", [](const PermutePlan& self) { return to_string(self.plan); });
  const nb::class_<Tiled> tiled(module, "Tiled");
  module.def("apply", apply_operation, "operation"_a, "x"_a.none(), "name"_a, nb::kw_only(),
             "out"_a = nb::none(), "threads"_a = nb::none(), "stream"_a = nb::none(),
             "tiling"_a = nb::none(),
             nb::sig("def apply(operation: Operation, x: object, name: str, *, out: object = None, "
                     "threads: object = None, stream: object = None, tiling: object = None) "
                     "-> typing.Any"),
             "Any operation as an array function. If there is a `tiling`, that moves the data.");
}

}  // namespace reaxis::python
