// The arguments of a Python call as bytes: equal for calls that differ at most in which arrays they
// pass, and in the values of `axes`, `alpha` and `beta`, which C++ checks for itself.
#pragma once

#include <cstring>
#include <optional>
#include <string_view>

#include "binding/binding.hpp"
#include "binding/numpy.hpp"
#include "binding/torch.hpp"

namespace reaxis::python {

/// What a key must know of the function that is called.
struct Signature {
  /// Instances of this class never change, and count by identity. May be None.
  PyObject* constant_class;
  /// Whether the second argument is an order of axes, and the function permutes by it.
  bool takes_axes;
};

class CallKey {
 public:
  /// x and out.
  static constexpr int kMaxArrays = 2;

  /// False if the meaning of some argument could change, or is not known here.
  bool read(const Signature& signature, PyObject* const* arguments, Py_ssize_t positional,
            PyObject* names) noexcept {
    PyObject* const constant = signature.constant_class;
    add('f', &signature);
    for (Py_ssize_t i = 0; i < positional; ++i) {
      if (i == 1 && signature.takes_axes && is_sequence(arguments[i])) {
        has_axes_ = add('p', ' ');
        if (!read_dims(arguments[i], axes_)) return false;
      } else if (!add_value(arguments[i], constant)) {
        return false;
      }
    }
    for (Py_ssize_t i = 0; names != nullptr && i < Py_SIZE(names); ++i) {
      PyObject* const value = arguments[positional + i];
      const std::string_view name = text_of(PyTuple_GetItem(names, i));
      if (name.empty()) return false;
      add_text('=', name);
      if (name == "alpha" && is_float(value)) {
        alpha_ = add_factor(value);
      } else if (name == "beta" && is_float(value)) {
        beta_ = add_factor(value);
      } else if (!add_value(value, constant)) {
        return false;
      }
    }
    if (is_tracked_ && !add_particulars()) return false;
    // A tensor is written only by the general path, which keeps PyTorch's rules for that.
    return size_ <= kCapacity && array_count_ > 0 && (!has_tensor_ || array_count_ == 1);
  }

  [[nodiscard]] std::string_view bytes() const { return {bytes_, size_}; }
  [[nodiscard]] int array_count() const { return array_count_; }
  [[nodiscard]] PyObject* array(int i) const { return arrays_[i]; }
  [[nodiscard]] bool has_tensor() const { return has_tensor_; }
  [[nodiscard]] bool is_tracked() const { return is_tracked_; }
  [[nodiscard]] const Dims* axes() const { return has_axes_ ? &axes_ : nullptr; }
  [[nodiscard]] std::optional<double> alpha() const { return alpha_; }
  [[nodiscard]] std::optional<double> beta() const { return beta_; }

 private:
  // Holds the axes of the highest rank, or a long pattern, beside every option.
  static constexpr std::size_t kCapacity = 1024;

  static bool is_float(PyObject* value) {
    return PyFloat_CheckExact(value) || numpy::is_float64(value);
  }

  static bool is_sequence(PyObject* value) {
    return PyTuple_CheckExact(value) || PyList_CheckExact(value);
  }

  // Empty for anything but a plain string.
  static std::string_view text_of(PyObject* value) {
    if (!PyUnicode_CheckExact(value)) return {};
    Py_ssize_t size = 0;
    const char* const text = PyUnicode_AsUTF8AndSize(value, &size);
    if (text != nullptr) return {text, static_cast<std::size_t>(size)};
    PyErr_Clear();
    return {};
  }

  void append(const void* data, std::size_t size) {
    if (size_ + size <= kCapacity) std::memcpy(bytes_ + size_, data, size);
    size_ += size;
  }

  template <class T>
  bool add(char kind, T value) {
    append(&kind, 1);
    append(&value, sizeof(T));  // NOLINT(bugprone-sizeof-expression): addresses are values too
    return true;
  }

  void add_text(char kind, std::string_view text) {
    add(kind, static_cast<std::uint16_t>(text.size()));
    append(text.data(), text.size());
  }

  // Whether a call is valid depends only on whether a factor is 0 or 1.
  double add_factor(PyObject* value) {
    const double factor = PyFloat_AsDouble(value);
    add('*', factor == 0 ? '0' : factor == 1 ? '1' : 'x');
    return factor;
  }

  bool add_integer(PyObject* value) {
    if (!PyLong_CheckExact(value)) return false;
    int overflow = 0;
    const long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (overflow != 0) return false;
    const auto small = static_cast<std::int8_t>(number);
    return small == number ? add('b', small) : add('i', number);
  }

  bool add_array(PyObject* value) {
    if (array_count_ == kMaxArrays) return false;
    arrays_[array_count_++] = value;
    return true;
  }

  bool add_sizes(PyObject* sizes) {
    add('{', PyDict_Size(sizes));
    PyObject* name = nullptr;
    PyObject* extent = nullptr;
    for (Py_ssize_t position = 0; PyDict_Next(sizes, &position, &name, &extent) != 0;) {
      if (text_of(name).empty() || !add_integer(extent)) return false;
      add_text(':', text_of(name));
    }
    return true;
  }

  void add_dims(const Dims& dims) {
    add('[', static_cast<char>(dims.size()));
    append(dims.data(), dims.size() * sizeof(Index));
  }

  // What PyTorch is asked to do in our place holds for one geometry and one set of values.
  bool add_particulars() noexcept try {
    const View view = torch::view_of(arrays_[0], torch::opaque_dtype_of(arrays_[0]), {}, "x");
    add_dims(view.shape);
    add_dims(view.strides);
    add_dims(axes_);
    return !alpha_ && !beta_;
  } catch (const std::exception&) {
    return false;
  }

  bool add_value(PyObject* value, PyObject* constant) {
    if (numpy::is_array(value)) {
      return add_array(value) && add('a', numpy::dtype_identity(numpy::dtype_of(value)));
    }
    if (is_sequence(value)) {
      add(PyTuple_CheckExact(value) ? '(' : '[', static_cast<char>(Py_SIZE(value)));
      return accepts_items(value, [this](PyObject* item) { return add_integer(item); });
    }
    if (const std::string_view text = text_of(value); !text.empty()) {
      add_text('s', text);
      return true;
    }
    if (value == Py_None || PyBool_Check(value) || PyType_CheckExact(value) ||
        reinterpret_cast<PyObject*>(Py_TYPE(value)) == constant) {
      return add('o', value);
    }
    if (PyComplex_CheckExact(value)) {
      return add('c', PyComplex_RealAsDouble(value)) && add('c', PyComplex_ImagAsDouble(value));
    }
    if (numpy::is_dtype(value)) return add('d', numpy::dtype_identity(value));
    if (PyDict_CheckExact(value)) return add_sizes(value);
    if (const auto tensor = torch::if_plain(value)) {
      has_tensor_ = true;
      is_tracked_ = tensor->is_tracked;
      return add_array(value) && add(is_tracked_ ? 'g' : 't', tensor->dtype);
    }
    return torch::is_dtype(value) ? add('o', value) : add_integer(value);
  }

  char bytes_[kCapacity];
  std::size_t size_ = 0;
  PyObject* arrays_[kMaxArrays];
  int array_count_ = 0;
  bool has_tensor_ = false;
  bool is_tracked_ = false;
  bool has_axes_ = false;
  Dims axes_;
  std::optional<double> alpha_;
  std::optional<double> beta_;
};

}  // namespace reaxis::python
