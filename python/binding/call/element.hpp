#pragma once

#include <memory>
#include <string>

#include "binding/call/arguments.hpp"

namespace reaxis::python {

/// An element type of any array library. To the core, all opaque types of one size are the same;
/// here they differ by name. Python is asked about a type once, and about NumPy's own never.
class Element {
 public:
  Element() = default;
  /// From a name, a dtype of any library, or the package's `Element`.
  Element(nb::handle type, const Label& name) { read(type, name); }
  /// The same, for one that is still empty.
  void read(nb::handle type, const Label& name);

  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] const std::string& name() const;
  /// The package's `Element`.
  [[nodiscard]] nb::handle described() const;
  /// Each throws if that library has no such type.
  [[nodiscard]] nb::handle numpy_dtype() const;
  [[nodiscard]] nb::handle torch_dtype() const;

  /// For PyTorch's types that hold several elements in each byte, the bits of one. Otherwise 0.
  [[nodiscard]] int packed_bits() const;
  /// For records with gaps, the runs of bytes that are not gaps. Otherwise null.
  [[nodiscard]] nb::object spans() const;

  friend bool operator==(const Element& a, const Element& b);

 private:
  struct Description;
  void look_up(nb::handle type, const Label& name);
  [[nodiscard]] Description& description() const;

  DType dtype_;
  nb::object numpy_;
  mutable std::shared_ptr<Description> description_;
};

[[nodiscard]] inline std::string to_string(const Element& element) { return element.name(); }

/// Refuses a type that packs elements of fewer than 4 bits.
void check_packing_is_movable(const Element& element);
/// Checks `bits=4` against the type of an array.
void check_holds_nibbles(const Element& element);
/// Whether the option `bits` is given, which may be null.
[[nodiscard]] bool as_bits(nb::handle bits);
/// For what can move only whole items: refuses an order that would take packed ones apart.
void check_whole_items(const Element& element, const Dims& order, const Label& name);

}  // namespace reaxis::python
