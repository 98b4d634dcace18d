// The types of the common pairs, as constants of the code. A thread picks the code for its pair
// once, outside its loops. An integer's sign is data, which saves a third of that code.
#pragma once

#include "core/number_kinds.hpp"
#include "cuda/device/words.hpp"

namespace reaxis::cuda {

enum class Form : std::uint8_t {
  integer8,
  integer16,
  integer32,
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128
};

/// For a type of a common pair.
constexpr Form form_of(DType dtype) {
  if (is_complex(dtype)) return dtype.bits == 64 ? Form::complex64 : Form::complex128;
  if (dtype == kBFloat16) return Form::bfloat16;
  if (dtype.bits == 8) return Form::integer8;
  if (dtype.bits == 16) return is_integer(dtype) ? Form::integer16 : Form::float16;
  if (dtype.bits == 32) return is_integer(dtype) ? Form::integer32 : Form::float32;
  return Form::float64;
}

template <class Bits, DTypeKind kItsKind>
struct Number {
  using Word = Bits;
  static constexpr DTypeKind kKind = kItsKind;
  static constexpr bool kIsInteger = kKind == DTypeKind::unsigned_int;
  static constexpr bool kNeedsDouble = sizeof(Word) >= (kIsInteger ? 4 : 8);
};

template <class Bits>
using Integer = Number<Bits, DTypeKind::unsigned_int>;

template <class Use>
REAXIS_KERNEL_CODE void with_real_form(Form form, const Use& use) {
  switch (form) {
    case Form::integer8:
      return use(Integer<std::uint8_t>{});
    case Form::integer16:
      return use(Integer<std::uint16_t>{});
    case Form::integer32:
      return use(Integer<U32>{});
    case Form::float16:
      return use(Number<std::uint16_t, DTypeKind::ieee_float>{});
    case Form::bfloat16:
      return use(Number<std::uint16_t, DTypeKind::brain_float>{});
    case Form::float32:
      return use(Number<U32, DTypeKind::ieee_float>{});
    default:
      return use(Number<U64, DTypeKind::ieee_float>{});
  }
}

/// Calls `use` with a `Number` for each side of a common pair.
template <class Use>
REAXIS_KERNEL_CODE void with_pair(Form src, Form dst, const Use& use) {
  constexpr DTypeKind kComplex = DTypeKind::complex;
  if (src == Form::complex64) return use(Number<U64, kComplex>{}, Number<U64, kComplex>{});
  if (src == Form::complex128) return use(Number<Vector, kComplex>{}, Number<Vector, kComplex>{});
  with_real_form(src, [&](auto from) {
    with_real_form(dst, [&](auto to) {
      using From = decltype(from);
      using To = decltype(to);
      if constexpr (!To::kIsInteger || (!From::kIsInteger && sizeof(typename To::Word) == 1)) {
        use(from, to);
      }
    });
  });
}

}  // namespace reaxis::cuda
