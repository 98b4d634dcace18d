#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <string>
#include <type_traits>

#include "reaxis/export.h"

namespace reaxis {

/// Extents, strides, offsets and sizes.
using Index = std::int64_t;

inline constexpr int kMaxRank = 64;

namespace detail {
[[noreturn]] REAXIS_API void throw_rank_too_high(int limit);

/// An entry in braces, where `Index` itself would refuse a `size_t` as narrowing.
struct AnyInteger {
  AnyInteger() = default;
  template <std::convertible_to<Index> Integer>
  requires(!std::floating_point<Integer>) constexpr AnyInteger(Integer given)
      : value(static_cast<Index>(given)) {}
  explicit constexpr operator Index() const { return value; }

  Index value = 0;
};
}  // namespace detail

/// One value per axis, held without the heap. Growing past `Capacity` throws `Error`.
template <class T, int Capacity = kMaxRank>
class PerAxis {
 public:
  using value_type = T;

  // Not defaulted: that would zero the whole capacity on value-initialisation.
  PerAxis() noexcept {}  // NOLINT(modernize-use-equals-default)
  PerAxis(std::initializer_list<std::conditional_t<std::same_as<T, Index>, detail::AnyInteger, T>>
              values) {
    append(values);
  }
  template <class Values>
  requires std::integral<T> && std::integral<typename Values::value_type> PerAxis(
      const Values& values) {
    append(values);
  }
  PerAxis(const PerAxis& other) noexcept { *this = other; }
  PerAxis& operator=(const PerAxis& other) noexcept {  // NOLINT(*-self-assignment)
    copy(other.items_, other.size_);
    return *this;
  }
  ~PerAxis() = default;

  [[nodiscard]] static PerAxis filled(int size, const T& value) {
    PerAxis result;
    result.resize(size, value);
    return result;
  }

  [[nodiscard]] int size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] T* data() noexcept { return items_; }
  [[nodiscard]] const T* data() const noexcept { return items_; }
  [[nodiscard]] T* begin() noexcept { return items_; }
  [[nodiscard]] const T* begin() const noexcept { return items_; }
  [[nodiscard]] T* end() noexcept { return items_ + size_; }
  [[nodiscard]] const T* end() const noexcept { return items_ + size_; }
  [[nodiscard]] T& back() noexcept { return items_[size_ - 1]; }
  [[nodiscard]] const T& back() const noexcept { return items_[size_ - 1]; }
  T& operator[](Index i) noexcept { return items_[i]; }
  const T& operator[](Index i) const noexcept { return items_[i]; }

  void push_back(const T& value) {
    if (static_cast<unsigned>(size_) >= Capacity) detail::throw_rank_too_high(Capacity);
    items_[size_++] = value;
  }
  template <class Value>
  void assign(const Value* first, int count) {
    if (static_cast<unsigned>(count) > Capacity) detail::throw_rank_too_high(Capacity);
    copy(first, count);
  }
  void pop_back() noexcept { --size_; }
  void resize(int size, const T& value = {}) {
    while (size_ < size) push_back(value);
    size_ = size;
  }

  friend bool operator==(const PerAxis& a, const PerAxis& b) noexcept {
    if (a.size_ != b.size_) return false;
    for (int i = 0; i < a.size_; ++i) {
      if (!(a.items_[i] == b.items_[i])) return false;
    }
    return true;
  }

 private:
  template <class Value>
  void copy(const Value* first, int count) noexcept {
    size_ = count;
    for (int i = 0; i < count; ++i) {
      items_[i] = first[i];
      // Or this becomes a call of memmove, whose wide loads wait for the stores just before them.
      asm("" : "+r"(i));
    }
  }

  template <class Values>
  void append(const Values& values) {
    for (const auto& value : values) push_back(static_cast<T>(value));
  }

  int size_ = 0;
  T items_[Capacity];
};

/// A shape, strides or an order of axes. Converts from braces and from any container of integers.
using Dims = PerAxis<Index>;

/// "[2, 3, 5]"
[[nodiscard]] REAXIS_API std::string to_string(const Dims& dims);

/// The product of the extents. Throws if one is negative or the product overflows.
[[nodiscard]] REAXIS_API Index element_count(const Dims& shape);

}  // namespace reaxis
