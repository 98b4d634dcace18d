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
  // Made first, so that nothing can fail once the data has moved. The core refuses any other array.
  nb::object result = nb::none();
  if (fills_its_memory(view)) {
    result = with_shape(x, permuted_shape(view.shape, order));
  }
  {
    const Moving moving(view.dense_bytes(), threads, x);
    permute_inplace(view, order, threads);
  }
  x.note_written();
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
