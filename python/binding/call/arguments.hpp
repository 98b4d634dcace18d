// Checks of plain arguments, with errors that name them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "binding/package.hpp"
#include "reaxis/layout.hpp"
#include "reaxis/steps.hpp"

namespace reaxis::python {

/// How an error refers to a value. It is spelled out only then.
struct Label {
  Label(const char* own) : name(own) {}
  Label(const char* own, Index position) : name(own), index(position) {}
  Label(const char* own, nb::handle object) : name(own), quoted(object) {}

  [[nodiscard]] Label entries() const {
    Label each = *this;
    each.prefix = "each entry of ";
    return each;
  }

  const char* prefix = "";
  const char* name;
  Index index = -1;
  /// Follows the name, as Python prints it.
  nb::handle quoted;
};
/// "axes", "x[2]" or "each entry of axes"
[[nodiscard]] std::string to_string(const Label& label);

/// A shape as Python prints it.
[[nodiscard]] std::string as_tuple(const Dims& shape);

/// An integer of any kind but `bool`.
[[nodiscard]] Index as_int(nb::handle value, const Label& name);
/// Throws unless it is a collection that has an order, and is no text.
void check_sequence(nb::handle values, const Label& name);
[[nodiscard]] Dims as_dims(nb::handle values, const Label& name);
/// 0 for a null handle.
[[nodiscard]] int as_threads(nb::handle threads);
/// A `bool` of Python or of NumPy.
[[nodiscard]] bool as_flag(nb::handle value, const Label& name);

/// The UTF-8 of a `str`. One from the command line may have no such form, and is then escaped.
class Text {
 public:
  Text(nb::handle value, const Label& name);
  [[nodiscard]] std::string_view view() const { return view_; }

 private:
  nb::object owner_;
  std::string_view view_;
};

/// Reads the extents among a call's arguments, for which a tracer may pass symbols.
class ExtentReader {
 public:
  /// The value, or the symbol's example.
  [[nodiscard]] Index read(nb::handle value, const Label& name);
  [[nodiscard]] Dims read_shape(nb::handle values, const Label& name);
  /// All that were read, or none unless a symbol is among them.
  [[nodiscard]] Extents symbols() const;

 private:
  /// Most calls have few, and no symbols: they take nothing from the heap.
  PerAxis<Index> latest_;
  Extents earlier_;
  bool has_symbols_ = false;
};

/// From a `reaxis.Layout`, its name or ACL's number; with `c0` and `groups` unless those are null.
[[nodiscard]] Layout as_layout(nb::handle layout, const char* name, nb::handle c0 = {},
                               nb::handle groups = {});
/// Both sides of a conversion. `c0` is the result's, unless only the source has one.
[[nodiscard]] std::pair<Layout, Layout> as_layouts(nb::handle src, nb::handle dst, nb::handle c0,
                                                   std::pair<const char*, const char*> names);

}  // namespace reaxis::python
