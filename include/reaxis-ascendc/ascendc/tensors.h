// Element types, tensors, and where a kernel runs.
#pragma once

#include <stdint.h>

#include <cstring>
#include <type_traits>

#include "reaxis/ascend/instructions.hpp"

namespace AscendC::detail {

namespace sim = reaxis::ascend::simulator;
using reaxis::Index;
using reaxis::ascend::Pipe;
using reaxis::ascend::SourceLine;

/// Storage, with no arithmetic. It takes a number, as a padding value needs.
template <reaxis::DTypeKind kKind>
struct Half {
  Half() = default;
  Half(double value) : bits(sim::half_bits(value, {kKind, 16})) {}

  uint16_t bits;
};

template <class T>
inline constexpr reaxis::DType kDType = reaxis::DType::of<T>();
template <reaxis::DTypeKind kKind>
inline constexpr reaxis::DType kDType<Half<kKind>> = {kKind, 16};

template <class T>
T tiling_data(const void* tiling, SourceLine where = SourceLine::current()) {
  sim::check_tiling_data({"GET_TILING_DATA", where}, tiling, sizeof(T));
  if constexpr (std::is_trivially_copyable_v<T>) {
    T data;
    std::memcpy(&data, tiling, sizeof(T));
    return data;
  } else {
    return *static_cast<const T*>(tiling);
  }
}

/// An index that knows its line, since an operator takes no further parameter.
struct Subscript {
  Subscript(Index position, SourceLine line = SourceLine::current())
      : index(position), where(line) {}

  Index index;
  SourceLine where;
};

/// What `GetPhyAddr` gives for a `__gm__ T*`. Accesses through it are checked and counted; through
/// the plain pointer that it converts to, they are not.
template <class T>
class GlobalPointer {
 public:
  class Element {
   public:
    Element(sim::Global place, SourceLine where) : place_(place), where_(where) {}
    Element(const Element&) = default;

    operator T() const {
      T value{};
      sim::read_global(where_, place_, &value, sizeof(T));
      return value;
    }
    Element& operator=(const T& value) {
      sim::write_global(where_, place_, &value, sizeof(T));
      return *this;
    }
    Element& operator=(const Element& other) { return *this = static_cast<T>(other); }

   private:
    sim::Global place_;
    SourceLine where_;
  };

  GlobalPointer() = default;
  explicit GlobalPointer(sim::Global first) : place(first) {}

  GlobalPointer operator+(Index elements) const {
    return GlobalPointer({place.address + elements * sizeof(T), place.end});
  }
  Element operator[](Subscript at) const { return {(*this + at.index).place, at.where}; }
  template <class U>
  operator U*() const {
    return reinterpret_cast<U*>(place.address);
  }

  sim::Global place;
};

}  // namespace AscendC::detail

using half = AscendC::detail::Half<reaxis::DTypeKind::ieee_float>;
using bfloat16_t = AscendC::detail::Half<reaxis::DTypeKind::brain_float>;

namespace AscendC {

inline int64_t GetBlockIdx() { return detail::sim::core_index(); }
inline int64_t GetBlockNum() { return detail::sim::core_count(); }

enum class TPosition : uint8_t { GM, VECIN, VECOUT, VECCALC };
using QuePosition = TPosition;

template <class T>
class GlobalTensor {
 public:
  void SetGlobalBuffer(T* buffer) { place = {reinterpret_cast<uintptr_t>(buffer)}; }
  void SetGlobalBuffer(T* buffer, uint64_t elements) {
    SetGlobalBuffer(buffer);
    place.end = place.address + elements * sizeof(T);
  }

  GlobalTensor operator[](uint64_t elements) const {
    GlobalTensor rest = *this;
    rest.place.address += elements * sizeof(T);
    return rest;
  }
  detail::GlobalPointer<T> GetPhyAddr(uint64_t elements = 0) const {
    return detail::GlobalPointer<T>((*this)[elements].place);
  }

  detail::sim::Global place;
};

template <class T>
class LocalTensor {
  using SourceLine = detail::SourceLine;

 public:
  LocalTensor() = default;
  explicit LocalTensor(detail::sim::Local first) : place(first) {}
  /// At a byte of the unified buffer, for a kernel without a `TPipe`.
  LocalTensor(TPosition /*position*/, uint32_t address, uint32_t elements,
              SourceLine where = SourceLine::current())
      : place(detail::sim::place_tensor({"LocalTensor", where}, address, elements * sizeof(T))) {}

  LocalTensor operator[](uint32_t elements) const {
    LocalTensor rest = *this;
    rest.place.address += elements * sizeof(T);
    return rest;
  }
  template <class U>
  LocalTensor<U> ReinterpretCast() const {
    return LocalTensor<U>(place);
  }
  uint64_t GetPhyAddr() const { return place.address; }
  uint32_t GetSize() const { return (place.end - place.address) / sizeof(T); }

  T GetValue(uint32_t index, SourceLine where = SourceLine::current()) const {
    T value{};
    detail::sim::get_value({"GetValue", where}, (*this)[index].place, &value, sizeof(T));
    return value;
  }
  void SetValue(uint32_t index, T value, SourceLine where = SourceLine::current()) const {
    detail::sim::set_value({"SetValue", where}, (*this)[index].place, &value, sizeof(T));
  }

  detail::sim::Local place;
};

}  // namespace AscendC
