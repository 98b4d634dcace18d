#include "reaxis/inplace.hpp"

#include "binding/call/functions.hpp"
#include "binding/call/numpy.hpp"
#include "binding/call/torch.hpp"
#include "core/fail.hpp"
#include "core/order.hpp"
#include "reaxis/permute.hpp"

namespace reaxis::python {
namespace {

// The memory of an array that fills it, as a row-major one of this shape.
nb::object with_shape(const Operands& x, const Dims& shape) {
  if (x.are_plain_tensors()) {
    return invoke_method(x.given(), "as_strided"_name, shape, torch::element_strides(shape));
  }
  if (x.is_plain()) return numpy::new_view(x.given().ptr(), shape);
  return invoke_method(x.library(), "with_shape"_name, x.given(), x.operand(), shape);
}

// A file outlives the process, and a kill would leave it neither old nor new.
void check_is_no_file(const Operands& x, const View& view) {
  static Imported check("reaxis._backends.meaning", "check_is_no_file");
  const bool is_heap = x.are_plain_tensors()
                           ? is_true(invoke_method(invoke_method(x.given(), "untyped_storage"_name),
                                                   "resizable"_name))
                           : x.is_plain() && numpy::is_allocated_by_numpy(x.given().ptr());
  if (!is_heap && view.dense_bytes() > 0) {
    check(x.given(), reinterpret_cast<std::uintptr_t>(view.data));
  }
}

// Puts what `permute_inplace(before, order)` has moved back where it was.
void undo(const View& before, const View& after, const Dims& order, int threads) {
  permute_inplace(
      after, permuted_shape(inverse_axes(order), reversed(fastest_first(before.strides))), threads);
}

}  // namespace

nb::object call_permute_inplace(Arguments& arguments) {
  Operands x(arguments[Parameter::x], false, "x", Operands::Use::write);
  if (!x.is_plain()) invoke_method(x.library(), "check_untraced"_name, "permute_inplace");
  if (x.is_tracked()) {
    refuse("x requires grad, and cannot be permuted in place; use permute, or detach");
  }
  if (!x.is_plain()) {
    const auto device = nb::cast<Device>(invoke_method(x.library(), "device_of"_name, x.given()));
    if (!device.is_cpu()) {
      refuse("x is on ", device, ", but only a CPU array can be permuted in place");
    }
  }
  x.borrow_whole();
  const View view = x.writable();
  const nb::handle axes = arguments[Parameter::axes];
  const Dims order =
      axes ? normalize_axes(as_dims(axes, "axes"), view.rank()) : reversed_axes(view.rank());
  check_whole_items(x.elements[0], order, "x");
  const int threads = as_threads(arguments[Parameter::threads]);
  const nb::handle allow_mapped = arguments[Parameter::allow_mapped];
  if (!allow_mapped || !as_flag(allow_mapped, "allow_mapped")) check_is_no_file(x, view);
  // Made first, so that nothing can fail once the data has moved. The core refuses any other array.
  nb::object result = nb::none();
  if (fills_its_memory(view)) {
    result = with_shape(x, permuted_shape(view.shape, order));
  }
  View moved;
  {
    const Moving moving(view.dense_bytes(), threads, x);
    moved = permute_inplace(view, order, threads);
  }
  x.note_written();
  // Raised on the return, a Ctrl-C would take the result away, and leave `x` over the moved data.
  if (PyErr_CheckSignals() != 0) {
    {
      const nb::error_scope interruption;
      const Moving moving(view.dense_bytes(), threads, x);
      undo(view, moved, order, threads);
    }
    throw nb::python_error();
  }
  return result;
}

void bind_inplace(nb::module_& module) {
  using namespace nb::literals;
  module.def(
      "inplace_scratch_bytes",
      [](const View& tensor, const Dims& axes, int threads) {
        return inplace_scratch_bytes(tensor, axes, threads);
      },
      "tensor"_a, "axes"_a, "threads"_a);
}

}  // namespace reaxis::python
