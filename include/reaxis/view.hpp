#pragma once

#include <cstddef>
#include <string>
#include <type_traits>

#include "reaxis/dims.hpp"
#include "reaxis/dtype.hpp"

namespace reaxis {

enum class DeviceKind : std::uint8_t { cpu, cuda };

/// Where memory lives.
struct Device {
  DeviceKind kind = DeviceKind::cpu;
  int index = 0;

  [[nodiscard]] static constexpr Device cuda(int index = 0) { return {DeviceKind::cuda, index}; }
  [[nodiscard]] constexpr bool is_cpu() const { return kind == DeviceKind::cpu; }

  friend constexpr bool operator==(Device, Device) = default;
};

/// "cpu" or "cuda:0"
[[nodiscard]] REAXIS_API std::string to_string(Device device);

/// Row-major strides. Throws if the size overflows.
[[nodiscard]] REAXIS_API Dims dense_strides(const Dims& shape, DType dtype);

/// A tensor without its data. Strides count bytes (nibbles for 4-bit types), and may be negative,
/// zero or unaligned.
struct TensorDesc {
  Dims shape;
  Dims strides;
  DType dtype;
  Device device;

  TensorDesc() = default;
  /// Dense and row-major.
  TensorDesc(const Dims& extents, DType type, Device where = {})
      : shape(extents), strides(dense_strides(extents, type)), dtype(type), device(where) {}
  TensorDesc(const Dims& extents, const Dims& steps, DType type, Device where = {})
      : shape(extents), strides(steps), dtype(type), device(where) {}

  [[nodiscard]] int rank() const { return shape.size(); }
  /// The bytes that a dense copy takes.
  [[nodiscard]] REAXIS_API Index dense_bytes() const;
  /// Row-major without gaps. The stride of an axis of extent 1 does not count.
  [[nodiscard]] REAXIS_API bool is_dense() const;

  friend bool operator==(const TensorDesc&, const TensorDesc&) = default;
};

/// Throws unless extents are non-negative, each has a stride, and every offset fits 63 bits.
/// `name` is how the message refers to the tensor.
REAXIS_API void check_tensor(const TensorDesc& tensor, const char* name);

/// As `check_tensor`, and throws if two elements share a byte.
REAXIS_API void check_destination(const TensorDesc& tensor, const char* name);

namespace detail {

/// What a pointer's type says of its elements. One to bytes, a record or `void` says nothing.
struct Pointee {
  DType dtype{};
  Index alignment = 1;
};

template <class T>
concept Byte =
    std::is_same_v<T, char> || std::is_same_v<T, unsigned char> || std::is_same_v<T, std::byte>;

template <class T>
constexpr Pointee pointee() {
  using Plain = std::remove_cv_t<T>;
  if constexpr (std::is_object_v<T> && requires { sizeof(T); }) {
    if constexpr (std::is_trivially_copyable_v<Plain> && !Byte<Plain>) {
      constexpr DType kType = DType::of<Plain>();
      static_assert(kType.bits == 8 * sizeof(T), "DType::of<T>() must be as wide as T");
      if (kType.kind != DTypeKind::opaque || std::is_arithmetic_v<T>) return {kType, alignof(T)};
    }
  }
  return {};
}

template <class T>
concept Number = (pointee<T>().dtype != Pointee{}.dtype);

/// Throws if the elements are other numbers than those pointed to, or a stride cuts those apart.
/// Narrower elements are taken to lie in the pointer's memory as in any buffer.
REAXIS_API void check_pointer(Pointee pointee, const TensorDesc& tensor);

}  // namespace detail

/// A tensor that someone else owns. `data` points to the element at index 0 on every axis.
///
/// A pointer to numbers is held to their type and alignment. A `void*` is taken on trust.
template <class Void>
struct BasicView : TensorDesc {
  Void* data = nullptr;

  BasicView() = default;
  BasicView(Void* first, const TensorDesc& tensor) : TensorDesc(tensor), data(first) {}
  BasicView(Void* first, const Dims& extents, DType type, Device where = {})
      : TensorDesc(extents, type, where), data(first) {}
  BasicView(Void* first, const Dims& extents, const Dims& steps, DType type, Device where = {})
      : TensorDesc(extents, steps, type, where), data(first) {}

  template <detail::Number T>
  requires std::convertible_to<T*, Void*> BasicView(T* first, const TensorDesc& tensor)
      : TensorDesc(tensor), data(first) {
    detail::check_pointer(detail::pointee<T>(), *this);
  }
  template <detail::Number T>
  requires std::convertible_to<T*, Void*> BasicView(T* first, const Dims& extents, DType type,
                                                    Device where = {})
      : BasicView(first, TensorDesc(extents, type, where)) {}
  template <detail::Number T>
  requires std::convertible_to<T*, Void*> BasicView(T* first, const Dims& extents,
                                                    const Dims& steps, DType type,
                                                    Device where = {})
      : BasicView(first, TensorDesc(extents, steps, type, where)) {}

  /// A typed pointer supplies the element type.
  template <class T>
  requires(!std::is_void_v<T>) BasicView(T* first, const Dims& extents)
      : TensorDesc(extents, DType::of<std::remove_cv_t<T>>()), data(first) {}
  template <class T>
  requires(!std::is_void_v<T>) BasicView(T* first, const Dims& extents, const Dims& steps)
      : TensorDesc(extents, steps, DType::of<std::remove_cv_t<T>>()), data(first) {
    detail::check_pointer({dtype, alignof(T)}, *this);
  }

  template <class Other>
  requires(std::is_const_v<Void> && !std::is_const_v<Other>)
      BasicView(const BasicView<Other>& other)
      : TensorDesc(other), data(other.data) {}
};

using View = BasicView<void>;
using ConstView = BasicView<const void>;

}  // namespace reaxis
