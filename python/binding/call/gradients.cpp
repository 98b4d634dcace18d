// Gradients for PyTorch's eager mode. Every operation is affine, so its gradient is another.
#include <nanobind/stl/string.h>

#include "binding/call/call.hpp"
#include "binding/call/torch.hpp"
#include "binding/extents.hpp"
#include "core/order.hpp"

namespace reaxis::python {
namespace {

// Forward and backward, a node that is written in Python costs as much as PyTorch takes to move
// this many elements.
constexpr Index kMinElementsForOwnNode = 8192;

// What a node of the graph remembers: the call, and its sources without their memory.
class Node {
 public:
  Node(const Call& call, const Operands& x, Device device, nb::object result)
      : forward_(call), first_(x.views[0]), result_device_(device), result_(std::move(result)) {
    if (call.takes_list()) all_.assign(x.views.begin(), x.views.end());
    // Autograd itself gives each of several types its own.
    const auto is_alike = [&](const Element& element) { return element == x.elements[0]; };
    if (std::ranges::all_of(x.elements, is_alike)) source_element_ = x.elements[0];
  }

  // Only once, since the result will own this node.
  nb::object take_result() {
    const nb::object result = std::move(result_);
    return forward_.operation.splits() ? nb::tuple(result) : result;
  }

  [[nodiscard]] nb::object pull_back(const nb::list& gradients) const {
    static Imported follow("reaxis._tracing.lowering", "follow");
    const std::optional<TensorDesc> stack = stacked();
    const Tensors sources = stack ? *stack : all_.empty() ? Tensors(first_) : Tensors(all_);
    const Dims& shape = sources[0].shape;
    const std::optional<Steps> summing =
        forward_.operation.summing_steps({shape.begin(), shape.end()});

    Call back = backward_call();
    nb::object gradient = forward_.operation.splits() ? nb::object(gradients) : gradients[0];
    // A scale runs along an axis of the gradient, which the way back may split or merge.
    if ((summing && (back.terms || back.device)) || (back.terms && back.terms->channels)) {
      const int rank = nb::cast<int>(attribute(gradient, "ndim"_name));
      back.operation = Operation::permutation(identity_order(rank));
      gradient = apply(back, gradient);
      back.terms.reset();
    }
    if (summing) {
      gradient = follow(to_python(summing), gradient);
    } else {
      const DType dtype = forward_.dtype ? forward_.dtype->dtype() : first_.dtype;
      back.operation = forward_.operation.inverse(sources, dtype);
      gradient = apply(back, gradient);
    }
    if (stack) return invoke_method(gradient, "unbind"_name);
    return forward_.operation.joins() ? gradient : nb::make_tuple(gradient);
  }

 private:
  [[nodiscard]] std::optional<TensorDesc> stacked() const {
    if (!forward_.stacks) return std::nullopt;
    return TensorDesc(Operation::stack().result_shape(all_, first_.dtype), first_.dtype);
  }

  [[nodiscard]] Call backward_call() const {
    Call back{forward_.name, Operation::permutation()};
    back.is_backward = true;
    back.whole_items = forward_.whole_items;
    back.threads = forward_.threads;
    back.dtype = source_element_;
    if (first_.device != result_device_) back.device = nb::cast(to_string(first_.device));
    if (const std::optional<Terms>& terms = forward_.terms) {
      back.terms = {terms->conj ? terms->alpha : std::conj(terms->alpha), 0, terms->conj,
                    terms->scale};
      if (terms->scale.size() > 1) {
        back.terms->channels = forward_.channels(all_.empty() ? Tensors(first_) : Tensors(all_));
      }
    }
    return back;
  }

  Call forward_;
  TensorDesc first_;
  std::vector<TensorDesc> all_;
  std::optional<Element> source_element_;
  Device result_device_;
  nb::object result_;
};

}  // namespace

nb::object if_left_to_pytorch(const Call& call, const Operands& x) {
  const ConstView& view = x.views[0];
  const bool only_moves = !call.stacks && !call.dtype && !call.terms && !call.has_bits &&
                          !call.device && !call.stream && call.prepared == nullptr;
  // A matrix may be an embedding's table. PyTorch cannot transpose the sparse gradient of that.
  if (!x.is_plain() || !only_moves || view.rank() == 2 || view.dtype.kind == DTypeKind::opaque ||
      element_count(view.shape) >= kMinElementsForOwnNode) {
    return {};
  }
  const std::optional<Dims> axes = call.operation.axes(view.rank());
  return axes ? torch::permute_copy(x.given(), *axes) : nb::object();
}

nb::object with_gradient(const Call& call, const Operands& x, Device device, nb::object result) {
  static Imported attach("reaxis._tracing.autograd", "attach");
  static Imported attach_to_all("reaxis._tracing.autograd", "attach_to_all");
  const nb::object node = nb::inst_alloc(nb::type<Node>());
  new (nb::inst_ptr<Node>(node)) Node(call, x, device, std::move(result));
  nb::inst_mark_ready(node);
  const nb::object tracked =
      call.takes_list() ? attach_to_all(node, x.given()) : attach(node, x.given());
  return call.operation.splits() ? nb::list(tracked) : tracked;
}

void bind_gradients(nb::module_& module) {
  module.def(
      "forward",
      [](nb::handle context, nb::handle node, const nb::args& /*sources*/) {
        nb::setattr(context, "node"_name, node);
        return nb::cast<Node&>(node).take_result();
      },
      nb::sig("def forward(context: object, node: Node, /, *sources: object) -> typing.Any"),
      "For a `torch.autograd.Function`: keeps the node as `context.node`, and gives its result.");
  nb::class_<Node>(module, "Node")
      .def("pull_back", &Node::pull_back, nb::arg("gradients"),
           nb::sig("def pull_back(self, gradients: list[typing.Any]) -> typing.Any"));
}

}  // namespace reaxis::python
