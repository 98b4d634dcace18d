// A function that is declared in Python, for its signature and its manual, and runs in C++.
#pragma once

#include "binding/package.hpp"

namespace reaxis::python {

// clang-format off
enum class Parameter : std::uint8_t {
  x, axes, pattern, sizes, pad, src, dst, shape, c0, shapes, plan,
  arrays, axis, shift, pad_width, mode, constant_values, casting, allow_mapped,
  out, threads, stream, dtype, device, bits, alpha, beta, conj, scale, offset, channel_axis,
  none,
};
inline constexpr const char* kParameterNames[] = {
  "x", "axes", "pattern", "sizes", "pad", "src", "dst", "shape", "c0", "shapes", "plan",
  "arrays", "axis", "shift", "pad_width", "mode", "constant_values", "casting", "allow_mapped",
  "out", "threads", "stream", "dtype", "device", "bits", "alpha", "beta", "conj", "scale", "offset",
  "channel_axis",
};
// clang-format on

/// A keyword argument, and the parameter that it names: `none` if it is one of `**others`.
struct Keyword {
  nb::handle name;
  nb::handle value;
  Parameter parameter;
};

struct Signature;

class Arguments {
 public:
  /// Null if it was left out, or is `None` where that is the default.
  [[nodiscard]] nb::handle operator[](Parameter parameter) const {
    const int slot = static_cast<int>(parameter);
    return (given_ >> slot & 1U) != 0 ? values_[slot] : nullptr;
  }
  /// Whether `out` or any parameter after it was passed.
  [[nodiscard]] bool has_options() const { return given_ >> static_cast<int>(Parameter::out) != 0; }
  void drop(Parameter parameter) { given_ &= ~(1U << static_cast<int>(parameter)); }

  [[nodiscard]] Py_ssize_t keyword_count() const { return names_ != nullptr ? Py_SIZE(names_) : 0; }
  [[nodiscard]] Keyword keyword(Py_ssize_t i) const;

  /// False if Python would refuse the call.
  bool bind(const Signature& signature, PyObject* const* given, Py_ssize_t positional,
            PyObject* names);

 private:
  /// Only those that have their bit in `given_` are set.
  PyObject* values_[std::size(kParameterNames)];
  std::uint32_t given_ = 0;
  const Signature* signature_ = nullptr;
  PyObject* names_ = nullptr;
  PyObject* const* named_ = nullptr;
};

using Body = nb::object (*)(Arguments& arguments);

/// It lives as long as the process.
[[nodiscard]] nb::object make_array_function(nb::handle declaration, Body body);

}  // namespace reaxis::python
