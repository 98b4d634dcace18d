// What a call must satisfy, whether reaxis runs it or an array library does.
#include <nanobind/stl/complex.h>

#include "binding/call/call.hpp"
#include "core/fail.hpp"

namespace reaxis::python {
namespace {

// Whether the elements have 4 bits.
bool settle_bits(const Call& call, const Element& source, const Element& result) {
  const int implied = call.has_bits || call.whole_items ? 0 : source.packed_bits();
  if (implied != 0) check_packing_is_movable(source);
  if (!call.has_bits && implied == 0) return false;
  check_holds_nibbles(source);
  check_holds_nibbles(result);
  return true;
}

}  // namespace

std::string Call::full_name() const { return std::string(name) + (is_backward ? "_backward" : ""); }

Operation Call::whole_operation() const {
  return stacks ? Operation::stack().then(operation) : operation;
}

Types Call::settle(std::span<const Element> sources) const {
  const Element& first = sources[0];
  if (prepared != nullptr) prepared->check_element(first);
  Types types{dtype ? &*dtype : &first};
  const Element& result = *types.result;
  const auto is_cast = [&](const Element& source) {
    return &source != &result && source != result;
  };
  const auto cast = std::ranges::find_if(sources, is_cast);
  if (cast != sources.end() && !dtype) {
    fail(ErrorCode::invalid_type, "x[", cast - sources.begin(), "] has dtype ", *cast,
         ", but x[0] has ", first, "; pass the dtype that the result should have");
  }
  types.is_packed = settle_bits(*this, first, result);
  types.computes = terms || cast != sources.end();
  if (!types.computes) return types;

  if (types.is_packed) {
    fail(ErrorCode::invalid_type, "4-bit elements can be moved, but neither cast nor scaled");
  }
  if (terms && terms->beta != 0.0 && !out) {
    const std::complex<double> beta = terms->beta;
    refuse("beta is ", beta.imag() == 0 ? concat(beta.real()) : repr_of(nb::cast(beta)),
           ", which needs an out to add to");
  }
  for (const Element& source : sources) {
    if (terms) {
      terms->check(source, result);
    } else if (is_cast(source)) {
      Terms().check(source, result);
    }
  }
  return types;
}

void Call::check_sources(Tensors moved) const {
  const TensorDesc& first = moved[0];
  if (prepared != nullptr) prepared->check_shape(first.shape);
  for (Index i = 1; stacks && i < moved.size(); ++i) {
    if (moved[i].shape != first.shape) {
      refuse("x[", i, "] has shape ", as_tuple(moved[i].shape), ", but x[0] has shape ",
             as_tuple(first.shape));
    }
    if (moved[i].device != first.device) {
      refuse("x[", i, "] is on ", moved[i].device, ", but x[0] is on ", first.device);
    }
  }
}

void Call::check_out(const Element& element, const Dims& shape, const Types& types,
                     const Dims& wanted) const {
  if (element != *types.result) {
    fail(ErrorCode::invalid_type, "out has dtype ", element, ", but the result has dtype ",
         *types.result, dtype ? "" : "; a cast must be asked for with dtype");
  }
  if (shape != wanted) {
    refuse("out has shape ", as_tuple(shape), ", but the result has shape ", as_tuple(wanted));
  }
}

std::optional<Channels> Call::channels(std::vector<Extents> shapes) const {
  if (!terms || !terms->channel_name) return terms ? terms->channels : std::nullopt;
  Extents& shape = shapes[0];
  if (stacks) shape.insert(shape.begin(), std::ssize(shapes));
  const std::string& wanted = *terms->channel_name;
  const Factoring factoring = operation.factoring(shape).value_or(Factoring{});
  for (Index axis = 0; !wanted.empty() && axis < std::ssize(factoring.result); ++axis) {
    Channels found{axis, {}, -1};
    for (const int factor : factoring.result[axis]) {
      if (factoring.names[factor] == wanted) found.position = std::ssize(found.factors);
      found.factors.push_back(factoring.extents[factor]);
    }
    if (found.position >= 0) return found;
  }
  std::string names;
  for (const std::string& axis : factoring.names) names += axis.empty() ? "" : " " + axis;
  refuse("channel_axis is ", repr_of(nb::str(wanted.data(), wanted.size())),
         ", which is no axis of the pattern: it names", names.empty() ? " none" : names);
}

std::optional<Channels> Call::channels(Tensors moved) const {
  std::vector<Extents> shapes;
  if (terms && terms->channel_name) {
    shapes.resize(moved.size());
    shapes[0].assign(moved[0].shape.begin(), moved[0].shape.end());
  }
  return channels(std::move(shapes));
}

}  // namespace reaxis::python
