// One short loop per pair of types: widen a block, compute, round it. The kernels that move data
// know nothing of these, so the two families add up rather than multiply.
#include "cpu/epilogue/kernels/epilogue_kernels.hpp"

#include "cpu/epilogue/kernels/numbers.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {

#ifdef __AVX512BW__
constexpr auto narrower_kernel = avx2::find_epilogue_kernel;
#else
constexpr auto narrower_kernel = baseline::find_epilogue_kernel;
#endif

// Stores `result_at(i)` for blocks that cover `count` elements. The last block overlaps the one
// before, so it is computed first, while the old values are still there.
template <Number Dst, class ResultAt>
REAXIS_INLINE void store_blocks(std::byte* results, Index count, ResultAt result_at) {
  const Index last = count - kBlock;
  const auto last_result = result_at(last);
  for (Index i = 0; i < last; i += kBlock) {
    store_block<Dst>(results + i * kWidthOf<Dst>, result_at(i));
  }
  store_block<Dst>(results + last * kWidthOf<Dst>, last_result);
}

template <Number Src, Number Dst>
void real_kernel(const Formula& formula, const RunTerms& terms, const std::byte* values,
                 Index count, std::byte* results) {
  constexpr bool kInDouble =
      Src == Number::f64 || Dst == Number::f64 || Src == Number::i32 || Src == Number::u32;
  using Block = std::conditional_t<kInDouble, Doubles, Floats>;
  constexpr Number kTerm = kInDouble ? Number::f64 : Number::f32;

  if (kBlock > kMinCommonNumbers && count < kBlock) {
    return narrower_kernel(Src, Dst)(formula, terms, values, count, results);
  }
  const auto value_at = [=](Index i) REAXIS_INLINED {
    return load_block<Src, Block>(values + i * kWidthOf<Src>);
  };
  if (!formula.scales) {
    if constexpr (Src == Dst) {
      std::memcpy(results, values, count * kWidthOf<Src>);
    } else {
      store_blocks<Dst>(results, count, value_at);
    }
    return;
  }

  const bool accumulates = formula.reads_destination;
  const auto beta = splat<Block>(formula.beta_real);
  const auto finish = [=](Index i, Block factor, Block offset) REAXIS_INLINED {
    const Block scaled = multiply_add(value_at(i), factor, offset);
    if (!accumulates) return scaled;
    return multiply_add(load_block<Dst, Block>(results + i * kWidthOf<Dst>), beta, scaled);
  };
  const auto alpha = splat<Block>(formula.alpha_real);
  if (terms.scales == nullptr) {
    const Block factor = alpha * splat<Block>(terms.scale);
    const auto offset = splat<Block>(terms.offset);
    const auto result_at = [=](Index i) REAXIS_INLINED { return finish(i, factor, offset); };
    store_blocks<Dst>(results, count, result_at);
  } else {
    const std::byte* scales = terms.scales;
    const std::byte* offsets = terms.offsets;
    const auto result_at = [=](Index i) REAXIS_INLINED {
      return finish(i, alpha * load_block<kTerm, Block>(scales + i * kWidthOf<kTerm>),
                    load_block<kTerm, Block>(offsets + i * kWidthOf<kTerm>));
    };
    store_blocks<Dst>(results, count, result_at);
  }
}

template <Number Part>
void complex_kernel(const Formula& formula, const RunTerms& terms, const std::byte* values,
                    Index count, std::byte* results) {
  if (kBlock > kMinCommonNumbers && 2 * count < kBlock) {
    constexpr Number kWhole = Part == Number::f64 ? Number::c128 : Number::c64;
    return narrower_kernel(kWhole, kWhole)(formula, terms, values, count, results);
  }
  using Block = std::conditional_t<Part == Number::f64, Doubles, Floats>;
  const auto signs = splat_parts<Block>(0.0, formula.conj ? -0.0 : 0.0);
  const auto alpha_real = splat<Block>(formula.alpha_real);
  const auto alpha_imag = splat_parts<Block>(-formula.alpha_imag, formula.alpha_imag);
  const auto beta_real = splat<Block>(formula.beta_real);
  const auto beta_imag = splat_parts<Block>(-formula.beta_imag, formula.beta_imag);
  const bool scales = formula.scales;
  const bool accumulates = formula.reads_destination;
  const bool complex_alpha = formula.alpha_imag != 0;
  const bool complex_beta = formula.beta_imag != 0;

  const auto result_at = [=](Index i) REAXIS_INLINED {
    const Block value = flip_signs(load_block<Part, Block>(values + i * kWidthOf<Part>), signs);
    if (!scales) return value;
    Block sum = value * alpha_real;
    if (complex_alpha) sum = multiply_add(swap_parts(value), alpha_imag, sum);
    if (!accumulates) return sum;
    const auto old = load_block<Part, Block>(results + i * kWidthOf<Part>);
    sum = multiply_add(old, beta_real, sum);
    return complex_beta ? multiply_add(swap_parts(old), beta_imag, sum) : sum;
  };
  store_blocks<Part>(results, 2 * count, result_at);
}

template <Number Src, Number... Dst>
EpilogueKernel kernel_among(Number dst) {
  EpilogueKernel found = nullptr;
  ((found = dst == Dst ? real_kernel<Src, Dst> : found), ...);
  return found;
}

template <Number Src>
EpilogueKernel kernel_from(Number dst) {
  constexpr bool kIsFloat = Src <= Number::f64;
  if constexpr (kIsFloat) {
    if (dst > Number::f64) return kernel_among<Src, Number::i8, Number::u8>(dst);
  }
  return kernel_among<Src, Number::f16, Number::bf16, Number::f32, Number::f64>(dst);
}

}  // namespace

EpilogueKernel find_epilogue_kernel(Number src, Number dst) {
  if (src == Number::c64) return complex_kernel<Number::f32>;
  if (src == Number::c128) return complex_kernel<Number::f64>;
  EpilogueKernel found = nullptr;
  unroll<static_cast<int>(Number::c64)>([&](auto index) {
    constexpr auto kSrc = static_cast<Number>(decltype(index)::value);
    if (src == kSrc) found = kernel_from<kSrc>(dst);
  });
  return found;
}

}  // namespace reaxis::cpu::REAXIS_ISA
