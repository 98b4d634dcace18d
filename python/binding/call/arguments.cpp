#include "binding/call/arguments.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include <map>
#include <tuple>

#include "binding/call/numpy.hpp"
#include "binding/extents.hpp"
#include "binding/threads.hpp"
#include "core/fail.hpp"
#include "reaxis/runtime.hpp"

namespace reaxis::python {
namespace {

// More than a program spells out.
constexpr std::size_t kRememberedLayouts = 256;

Layout parsed_layout(std::string_view name, std::optional<Index> c0, std::optional<Index> groups) {
  using Key = std::tuple<std::string, std::optional<Index>, std::optional<Index>>;
  static auto& known = *new std::map<Key, Layout>;
  Key key(name, c0, groups);
  if (const auto found = known.find(key); found != known.end()) return found->second;
  if (known.size() == kRememberedLayouts) known.clear();
  return known.emplace(std::move(key), Layout(name, c0, groups)).first->second;
}

nb::handle unless_none(nb::handle value) { return value.is_none() ? nb::handle() : value; }

}  // namespace

std::string to_string(const Label& label) {
  return concat(label.prefix, label.name, label.index < 0 ? "" : concat('[', label.index, ']'),
                label.quoted ? repr_of(label.quoted) : "");
}

std::string as_tuple(const Dims& shape) { return repr_of(nb::cast(shape)); }

Index as_int(nb::handle value, const Label& name) {
  if (PyBool_Check(value.ptr()) || PyIndex_Check(value.ptr()) == 0) {
    fail(ErrorCode::invalid_type, name, " must be an integer, not ", repr_of(value));
  }
  const nb::object number = checked(PyNumber_Index(value.ptr()));
  int overflow = 0;
  const Index result = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
  if (overflow != 0) refuse(name, " is ", repr_of(number), ", which overflows 64 bits");
  return result;
}

void check_sequence(nb::handle values, const Label& name) {
  static Imported set("collections.abc", "Set");
  static Imported mapping("collections.abc", "Mapping");
  static Imported iterable("collections.abc", "Iterable");
  PyObject* const object = values.ptr();
  if (PyTuple_Check(object) || PyList_Check(object) || numpy::is_array(object)) return;
  if (PyUnicode_Check(object) || PyBytes_Check(object) || is_instance(values, set.get()) ||
      is_instance(values, mapping.get()) || !is_instance(values, iterable.get())) {
    fail(ErrorCode::invalid_type, name, " must be a sequence of integers, not ", repr_of(values));
  }
}

namespace {

template <class Read>
Dims read_entries(nb::handle values, const Label& name, Read read) {
  check_sequence(values, name);
  Dims dims;
  for (const nb::handle value : values) {
    if (dims.size() == kMaxRank) {
      refuse(name, " has too many entries: the limit on rank is ", kMaxRank);
    }
    dims.push_back(read(value, name.entries()));
  }
  return dims;
}

}  // namespace

Dims as_dims(nb::handle values, const Label& name) {
  Dims dims;
  if (!read_dims(values.ptr(), dims)) dims = read_entries(values, name, as_int);
  return dims;
}

int as_threads(nb::handle threads) {
  if (!threads) return 0;
  const Index count = as_int(threads, "threads");
  if (count < 1 || count > kMaxThreads) {
    refuse("threads must be from 1 to ", kMaxThreads, ", not ", count);
  }
  return static_cast<int>(count);
}

bool as_flag(nb::handle value, const Label& name) {
  if (PyBool_Check(value.ptr()) || numpy::is_bool(value.ptr())) return is_true(value);
  fail(ErrorCode::invalid_type, name, " must be True or False, not ", repr_of(value));
}

Text::Text(nb::handle value, const Label& name) : owner_(nb::borrow(value)) {
  if (!PyUnicode_Check(value.ptr())) {
    fail(ErrorCode::invalid_type, name, " must be a string, not ", type_name_of(value));
  }
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(value.ptr(), &size);
  if (text == nullptr) {
    if (PyErr_ExceptionMatches(PyExc_UnicodeEncodeError) == 0) throw nb::python_error();
    PyErr_Clear();
    owner_ = checked(PyUnicode_AsEncodedString(value.ptr(), "utf-8", "backslashreplace"));
    text = PyBytes_AsString(owner_.ptr());
    size = PyBytes_Size(owner_.ptr());
  }
  view_ = {text, static_cast<std::size_t>(size)};
}

Index ExtentReader::read(nb::handle value, const Label& name) {
  static Imported as_extent("reaxis._tracing.symbols", "as_extent");
  const bool is_plain = PyLong_Check(value.ptr()) || numpy::is_integer(value.ptr());
  const Extent extent =
      is_plain ? as_int(value, name) : to_extent(as_extent(value, to_string(name)));
  if (extent.symbol || latest_.size() == kMaxRank) {
    earlier_.insert(earlier_.end(), latest_.begin(), latest_.end());
    latest_.resize(0);
    earlier_.push_back(extent);
    has_symbols_ |= extent.symbol != nullptr;
  } else {
    latest_.push_back(extent.value);
  }
  return extent.value;
}

Dims ExtentReader::read_shape(nb::handle values, const Label& name) {
  return read_entries(values, name,
                      [&](nb::handle value, const Label& own) { return read(value, own); });
}

Extents ExtentReader::symbols() const {
  if (!has_symbols_) return {};
  Extents all = earlier_;
  all.insert(all.end(), latest_.begin(), latest_.end());
  return all;
}

Layout as_layout(nb::handle layout, const char* name, nb::handle c0, nb::handle groups) {
  static Imported layout_class("reaxis._layout", "Layout");
  const auto width = c0 ? std::optional(as_int(c0, "c0")) : std::nullopt;
  const auto count = groups ? std::optional(as_int(groups, "groups")) : std::nullopt;
  if (PyUnicode_Check(layout.ptr())) return parsed_layout(Text(layout, name).view(), width, count);
  if (PyLong_Check(layout.ptr()) || numpy::is_integer(layout.ptr())) {
    return parsed_layout(std::to_string(as_int(layout, name)), width, count);
  }
  if (!is_instance(layout, layout_class.get())) {
    fail(ErrorCode::invalid_type, name, " must be a Layout, its name or ACL's number, not ",
         repr_of(layout));
  }
  auto given = nb::cast<Layout>(attribute(layout, "_parsed"_name));
  if (!width && !count) return given;
  if (width && given.c0().value_or(*width) != *width) {
    refuse("c0 is ", *width, ", but ", name, " is ", repr_of(layout));
  }
  return parsed_layout(given.full_name(), given.c0() ? given.c0() : width, count);
}

std::pair<Layout, Layout> as_layouts(nb::handle src, nb::handle dst, nb::handle c0,
                                     std::pair<const char*, const char*> names) {
  std::pair<Layout, Layout> both{as_layout(src, names.first), as_layout(dst, names.second)};
  if (!c0) return both;
  if (both.second.is_plain() && !both.first.is_plain()) {
    both.first = as_layout(src, names.first, c0);
  } else {
    both.second = as_layout(dst, names.second, c0);
  }
  return both;
}

void bind_arguments(nb::module_& module) {
  using namespace nb::literals;
  module.def(
      "as_int", [](nb::handle value, const char* name) { return as_int(value, name); },
      "value"_a.none(), "name"_a, "An integer of any kind but `bool`, if it fits 64 bits.");
  module.def(
      "check_sequence", [](nb::handle values, const char* name) { check_sequence(values, name); },
      "values"_a.none(), "name"_a);
  module.def(
      "as_dims", [](nb::handle values, const char* name) { return as_dims(values, name); },
      "values"_a.none(), "name"_a, "A shape, strides or axes as a tuple of `int`.");
  module.def(
      "as_threads",
      [](nb::handle threads) {
        if (threads.is_none()) adapt_threads();
        return as_threads(unless_none(threads));
      },
      "threads"_a.none(), "A thread count as the core takes it, with 0 for `None`.");
  module.def(
      "as_text",
      [](nb::handle value, const char* name) { return std::string(Text(value, name).view()); },
      "value"_a.none(), "name"_a, "A `str` that has a UTF-8 form.");
  module.def(
      "as_layout",
      [](nb::handle layout, const char* name, nb::handle c0, nb::handle groups) {
        return as_layout(layout, name, unless_none(c0), unless_none(groups));
      },
      "layout"_a.none(), "name"_a, "c0"_a = nb::none(), "groups"_a = nb::none());
  module.def(
      "as_layouts",
      [](nb::handle src, nb::handle dst, nb::handle c0,
         const std::pair<std::string, std::string>& names) {
        return as_layouts(src, dst, unless_none(c0), {names.first.c_str(), names.second.c_str()});
      },
      "src"_a.none(), "dst"_a.none(), "c0"_a.none(), "names"_a = std::pair("src", "dst"));
}

}  // namespace reaxis::python
