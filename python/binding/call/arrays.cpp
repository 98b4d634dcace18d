#include "binding/call/arrays.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include "binding/call/numpy.hpp"
#include "binding/call/torch.hpp"
#include "core/fail.hpp"

namespace reaxis::python {

// A list becomes a tuple, which no other thread can change.
Operands::Operands(nb::handle given, bool is_list, const char* name, Use use, const Operands* other)
    : given_(is_list ? checked(PySequence_Tuple(given.ptr())) : nb::borrow(given)),
      is_list_(is_list),
      name_(name),
      use_(use),
      views(is_list ? PyTuple_Size(given_.ptr()) : 1),
      elements(views.size()),
      owners_(views.size()) {
  if (views.size() == 0) refuse(name, " is an empty list, which has no shape or dtype");
  kind_ = borrow_at_once(other == nullptr || !other->are_tensors());
  if (is_borrowed()) return;
  static Imported survey("reaxis._backends", "survey");
  const nb::object found = survey(given_, is_list, name);
  library_ = nb::borrow(PyTuple_GetItem(found.ptr(), 0));
  is_tracked_ = is_true(PyTuple_GetItem(found.ptr(), 1));
  is_opaque_ = is_true(PyTuple_GetItem(found.ptr(), 2));
}

Operands::Kind Operands::borrow_at_once(bool may_be_watched) {
  const bool is_numpy = numpy::is_array(array(0).ptr());
  if (!is_numpy && (!torch::is_tensor(array(0).ptr()) || (may_be_watched && torch::is_watched())))
    return Kind::other;
  for (Index i = 0; i < views.size(); ++i) {
    PyObject* const own = array(i).ptr();
    if (is_numpy) {
      if (!numpy::is_array(own) || (use_ == Use::write && !numpy::is_writable(own))) {
        return Kind::other;
      }
      elements[i].read(numpy::dtype_of(own), label(i));
      views[i].data = numpy::read_view(own, elements[i].dtype(), views[i]);
    } else {
      if (!torch::is_tensor(own) || !torch::borrow(own, label(i), views[i], elements[i]) ||
          views[i].device != device() || (use_ == Use::write && !torch::is_writable(own))) {
        return Kind::other;
      }
      is_tracked_ = is_tracked_ || torch::is_tracked(own);
    }
  }
  return is_numpy ? Kind::numpy : device().is_cpu() ? Kind::torch : Kind::torch_cuda;
}

std::uintptr_t Operands::current_stream() const { return torch::current_stream(device()); }

Placement Operands::ask_for_place(const Operands* out, nb::handle device, nb::handle stream) const {
  static Imported place("reaxis._backends", "place");
  const auto [where, queue] = nb::cast<std::pair<Device, std::uintptr_t>>(
      place(library(), array(0), out != nullptr ? out->library() : nb::handle(),
            out != nullptr ? out->given() : nb::handle(), device, stream));
  return {where, queue, is_plain() && where.is_cpu()};
}

nb::handle Operands::library() const {
  static Imported library_of("reaxis._backends", "library_of");
  if (!library_) library_ = library_of(array(0), name_);
  return library_;
}

void Operands::take_operand(Index i, nb::object operand) {
  views[i] = nb::cast<const View&>(attribute(operand, "view"_name));
  elements[i] = Element(attribute(operand, "element"_name), label(i));
  owners_[i] = std::move(operand);
}

void Operands::borrow(std::uintptr_t stream) {
  if (is_borrowed()) return;
  const nb::handle method = use_ == Use::read ? "read"_name : "write_fields"_name;
  for (Index i = 0; i < views.size(); ++i) {
    take_operand(i, invoke_method(library_, method, array(i), to_string(label(i)), stream));
  }
}

void Operands::borrow_whole() {
  if (is_plain() && !elements[0].spans()) return;
  take_operand(0, invoke_method(library(), "write"_name, given_, name_, 0));
}

void Operands::note_written() const {
  if (are_tensors()) torch::note_written(given_);
  if (kind_ == Kind::other) invoke_method(library_, "note_written"_name, given_);
}

nb::object Operands::make_result(const Dims& shape, const Element& element,
                                 const Placement& placement, View& view) const {
  if (!placement.is_usual || !is_borrowed()) {
    nb::object operand = invoke_method(library(), "empty"_name, shape, element.described(),
                                       placement.device, placement.stream);
    view = nb::cast<const View&>(attribute(operand, "view"_name));
    return operand;
  }
  if (kind_ == Kind::torch) return torch::new_tensor(shape, element, view);
  if (kind_ == Kind::torch_cuda) {
    view.device = device();
    return torch::new_tensor_beside(array(0), shape, element, view);
  }
  nb::object result = numpy::new_array(shape, element.numpy_dtype());
  view.data = numpy::read_view(result.ptr(), element.dtype(), view);
  return result;
}

nb::object Operands::finish(nb::object result, const Placement& placement) const {
  if (placement.is_usual) return result;
  return invoke_method(library(), "finish"_name, result, array(0), placement.stream);
}

}  // namespace reaxis::python
