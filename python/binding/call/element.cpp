#include "binding/call/element.hpp"

#include <nanobind/stl/string.h>

#include <unordered_map>

#include "binding/call/numpy.hpp"
#include "binding/call/torch.hpp"
#include "core/fail.hpp"
#include "core/named_types.hpp"

namespace reaxis::python {
namespace {

// More than a program has; names that are made anew for each call must not pile up.
constexpr std::size_t kRememberedTypes = 256;

constinit Imported as_element("reaxis._elements", "as_element");

int packed_bits_of(const std::string& name) {
  const NamedType* const type = type_named(name);
  return type == nullptr ? 0 : type->packed_bits;
}

}  // namespace

struct Element::Description {
  Description(nb::handle given, const Label& label)
      : type(nb::borrow(given)),
        element(as_element(given, to_string(label))),
        dtype(nb::cast<DType>(attribute(element, "core"_name))),
        name(Text(attribute(element, "name"_name), label).view()),
        packed_bits(packed_bits_of(name)) {}

  // Kept alive, since its address may be a key.
  nb::object type;
  nb::object element;
  DType dtype;
  std::string name;
  int packed_bits;
  nb::object numpy;
  nb::object torch;
};

void Element::read(nb::handle type, const Label& name) {
  if (numpy::is_dtype(type.ptr())) {
    numpy_ = nb::borrow(type);
    if (numpy::read_dtype(type.ptr(), dtype_)) return;
  }
  look_up(type, name);
}

void Element::look_up(nb::handle type, const Label& name) {
  PyObject* const object = type.ptr();
  static auto& known = *new std::unordered_map<PyObject*, std::shared_ptr<Description>>;
  if (const auto found = known.find(object); found != known.end()) {
    description_ = found->second;
  } else {
    description_ = std::make_shared<Description>(type, name);
    // These never change their meaning.
    if (numpy_ || PyUnicode_CheckExact(object) || PyType_Check(object) || torch::is_dtype(object)) {
      // Dropped last, since freeing an object may run any code.
      std::remove_reference_t<decltype(known)> forgotten;
      if (known.size() >= kRememberedTypes) forgotten.swap(known);
      known.emplace(object, description_);
    }
  }
  dtype_ = description_->dtype;
}

Element::Description& Element::description() const {
  if (!description_) {
    auto made = std::make_shared<Description>(numpy_, "dtype");
    if (!description_) description_ = std::move(made);  // unless another thread was first
  }
  return *description_;
}

const std::string& Element::name() const { return description().name; }
nb::handle Element::described() const { return description().element; }

nb::handle Element::numpy_dtype() const {
  if (numpy_) return numpy_;
  Description& own = description();
  if (!own.numpy) own.numpy = invoke_method(own.element, "numpy_dtype"_name);
  return own.numpy;
}

nb::handle Element::torch_dtype() const {
  static Imported torch_dtype("reaxis._backends.torch", "torch_dtype");
  Description& own = description();
  if (!own.torch) own.torch = torch_dtype(own.element);
  return own.torch;
}

int Element::packed_bits() const { return numpy_ ? 0 : description().packed_bits; }

nb::object Element::spans() const {
  if (dtype_.kind != DTypeKind::opaque || (numpy_ && !numpy::has_fields(numpy_.ptr()))) return {};
  nb::object spans = attribute(described(), "spans"_name);
  return spans.is_none() ? nb::object() : spans;
}

bool operator==(const Element& a, const Element& b) {
  if (a.dtype_ != b.dtype_) return false;
  return a.dtype_.kind != DTypeKind::opaque || (a.numpy_ && a.numpy_.is(b.numpy_)) ||
         a.name() == b.name();
}

void check_packing_is_movable(const Element& element) {
  const int bits = element.packed_bits();
  if (bits == 0 || bits == kNibble.bits) return;
  fail(ErrorCode::invalid_type, element, " packs ", bits,
       "-bit elements, which cannot be moved one by one; to move whole bytes, view it as uint8");
}

void check_holds_nibbles(const Element& element) {
  const DTypeKind kind = element.dtype().kind;
  if (kind == DTypeKind::signed_int || kind == DTypeKind::unsigned_int) return;
  if (element.packed_bits() == kNibble.bits) return;
  fail(ErrorCode::invalid_type,
       "bits=4 needs little-endian integers that the elements are packed in, such as uint8 or "
       "int32, not dtype ",
       element);
}

bool as_bits(nb::handle bits) {
  if (!bits) return false;
  if (as_int(bits, "bits") != kNibble.bits) refuse("bits must be 4 or None, not ", repr_of(bits));
  return true;
}

void check_whole_items(const Element& element, const Dims& order, const Label& name) {
  if (element.packed_bits() == 0 || order.empty() || order.back() == order.size() - 1) return;
  fail(ErrorCode::invalid_type, name, " has dtype ", element,
       ", which is packed along its last axis, and only permute can move that axis");
}

void bind_elements_of_arrays(nb::module_& module) {
  using namespace nb::literals;
  module.def(
      "holds_nibbles",
      [](nb::handle dtype, nb::handle bits) {
        const Element element(dtype, "dtype");
        if (!bits.is_none() && as_bits(bits)) {
          check_holds_nibbles(element);
          return true;
        }
        check_packing_is_movable(element);
        return element.packed_bits() != 0;
      },
      "dtype"_a, "bits"_a.none(), "Whether `bits`, or else the type itself, makes elements of 4.");
}

}  // namespace reaxis::python
