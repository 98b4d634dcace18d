#include "cpu/epilogue/kernels/cast_steps.hpp"

#include "cpu/epilogue/kernels/numbers.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {

template <int Width, bool Signed = false>
using IntegerOf = std::conditional_t<Signed, std::make_signed_t<typename VectorOf<Width, 16>::Word>,
                                     typename VectorOf<Width, 16>::Word>;

struct WordPair {
  std::uint64_t low;
  std::uint64_t high;
};

// Steps on integers are left to the compiler's vectoriser.
template <class From, class Map>
REAXIS_INLINE void map_words(const std::byte* __restrict from, Index count,
                             std::byte* __restrict to, Map map) {
  for (Index i = 0; i < count; ++i) {
    const auto result = map(load<From>(from + i * sizeof(From)));
    store(to + i * sizeof result, result);
  }
}

// The last block overlaps the one before.
template <class Step>
REAXIS_INLINE void for_blocks(Index count, Index block, Step step) {
  for (Index i = 0; i < count - block; i += block) step(i);
  step(count - block);
}

// What `pick` returns for a width of 1, 2, 4 or 8 as a constant.
template <class Pick>
CastStep by_width(Index width, Pick pick) {
  CastStep found = nullptr;
  unroll<4>([&](auto log) {
    constexpr int kWidth = 1 << decltype(log)::value;
    if (width == kWidth) found = pick(std::integral_constant<int, kWidth>{});
  });
  return found;
}

template <int Width>
void swap_bytes(const std::byte* from, Index count, std::byte* to, StepTerms /*terms*/) {
  map_words<IntegerOf<Width>>(from, count, to, [](auto word) REAXIS_INLINED {
    if constexpr (Width == 8)
      return __builtin_bswap64(word);
    else if constexpr (Width == 4)
      return __builtin_bswap32(word);
    else
      return __builtin_bswap16(word);
  });
}

template <class Word>
void test_bits(const std::byte* from, Index count, std::byte* to, StepTerms terms) {
  map_words<Word>(from, count, to, [mask = terms.high](Word word) REAXIS_INLINED -> std::uint8_t {
    if constexpr (sizeof word == 16)
      return ((word.low | word.high) & mask) != 0;
    else
      return static_cast<Word>(word & static_cast<Word>(mask)) != 0;
  });
}

template <class Integer, class To>
void clamp(const std::byte* from, Index count, std::byte* to, StepTerms terms) {
  const auto low = static_cast<Integer>(terms.low);
  const auto high = static_cast<Integer>(terms.high);
  map_words<Integer>(from, count, to, [low, high](Integer value) REAXIS_INLINED {
    value = value < low ? low : value;
    return static_cast<To>(value > high ? high : value);
  });
}

template <class From, class To>
void resize(const std::byte* from, Index count, std::byte* to, StepTerms /*terms*/) {
  map_words<From>(from, count, to, [](From word) REAXIS_INLINED {
    if constexpr (sizeof(From) == 16)
      return word.low;
    else if constexpr (sizeof(To) == 16)
      return To{word, 0};
    else
      return static_cast<To>(word);
  });
}

CastStep find_clamp(Index from, Index to, bool is_signed) {
  return by_width(from, [=]<int From>(std::integral_constant<int, From>) {
    return by_width(to, [=]<int To>(std::integral_constant<int, To>) -> CastStep {
      if constexpr (To <= From) {
        return is_signed ? clamp<IntegerOf<From, true>, IntegerOf<To>>
                         : clamp<IntegerOf<From>, IntegerOf<To>>;
      }
      return nullptr;
    });
  });
}

CastStep find_resize(Index from, Index to, bool is_signed) {
  if (from == 16) return resize<WordPair, std::uint64_t>;
  if (to == 16) return resize<std::uint64_t, WordPair>;
  return by_width(from, [=]<int From>(std::integral_constant<int, From>) {
    return by_width(to, [=]<int To>(std::integral_constant<int, To>) -> CastStep {
      if constexpr (From < To) {
        if (is_signed) return resize<IntegerOf<From, true>, IntegerOf<To>>;
      }
      if constexpr (From != To) return resize<IntegerOf<From>, IntegerOf<To>>;
      return nullptr;
    });
  });
}

// As `kIntegerRounder`, for doubles.
constexpr double kLongRounder = 0x1.8p52;

template <class V>
REAXIS_INLINE V into_range(V v, StepTerms range) {
  using Real = std::remove_cvref_t<decltype(v[0])>;
  const V low = static_cast<Real>(static_cast<std::int64_t>(range.low)) - V{};
  const V high = static_cast<Real>(range.high) - V{};
  v = v == v ? v : V{};  // NOLINT(misc-redundant-expression): false for NaN
  v = v > low ? v : low;
  return v < high ? v : high;
}

template <class Real, class V>
void round_into_range(const std::byte* from, Index count, std::byte* to, StepTerms terms) {
  constexpr Real kRounder = sizeof(Real) == 4 ? kIntegerRounder : kLongRounder;
  for_blocks(count, sizeof(V) / sizeof(Real), [=](Index i) REAXIS_INLINED {
    store(to + i * sizeof(Real), into_range(load<V>(from + i * sizeof(Real)), terms) + kRounder);
  });
}

// The nearest integer modulo 2^64, in two halves: before AVX-512 there is no instruction for it.
REAXIS_INLINE LongWords nearest_long(HalfDoubles v) {
  const HalfDoubles high = v * 0x1p-32 + kLongRounder;
  const HalfDoubles low = (v - (high - kLongRounder) * 0x1p32) + kLongRounder;
  return ((LongWords)high << 32) + ((LongWords)low - (LongWords)(kLongRounder - HalfDoubles{}));
}

void round_to_long(const std::byte* from, Index count, std::byte* to, StepTerms terms) {
  for_blocks(count, kBlock / 2, [=](Index i) REAXIS_INLINED {
    const auto v = into_range(load<HalfDoubles>(from + 8 * i), terms);
    // As a double, the top of the range is one too high. A true comparison gives -1.
    store(to + 8 * i, nearest_long(v) + (LongWords)(v == static_cast<double>(terms.high)));
  });
}

void truncate_to_long(const std::byte* from, Index count, std::byte* to, StepTerms range) {
  for_blocks(count, kBlock / 2, [=](Index i) REAXIS_INLINED {
    auto v = load<HalfDoubles>(from + 8 * i);
    const auto below = (LongWords)(v <= -0x1p63);
    const auto above = (LongWords)(v >= 0x1p64);
    v = v > -0x1p63 && v < 0x1p64 ? v : 0x1p63 - HalfDoubles{};
    const auto negative = (LongWords)(v < 0);
    const HalfDoubles size = v < 0 ? -v : v;
    const auto rounded_up = (LongWords)(size < 0x1p52 && (size + 0x1p52) - 0x1p52 > size);
    const LongWords within = ((nearest_long(size) + rounded_up) ^ negative) - negative;
    store(to + 8 * i, (within & ~(below | above)) | (below & range.low) | (above & range.high));
  });
}

// Each half is put below the leading bit of a power of two. Only their sum rounds.
template <bool Signed, bool ToOdd>
void to_double(const std::byte* from, Index count, std::byte* to, StepTerms /*terms*/) {
  constexpr std::uint64_t kSign = Signed ? std::uint64_t{1} << 63 : 0;
  constexpr double kExcess = 0x1p84 + 0x1p52 + (Signed ? 0x1p63 : 0);
  for_blocks(count, kBlock / 2, [=](Index i) REAXIS_INLINED {
    auto v = load<LongWords>(from + 8 * i);
    if constexpr (ToOdd) {
      const LongWords lost = (LongWords)((v + (kSign >> 11)) >> 53 != 0) & kBitsBelowDouble;
      v = (v | ((v & lost) + lost)) & ~lost;
    }
    const auto high = (HalfDoubles)((v ^ kSign) >> 32 | 0x4530000000000000U);
    const auto low = (HalfDoubles)((v & 0xffffffffU) | 0x4330000000000000U);
    store(to + 8 * i, (high - kExcess) + low);
  });
}

void to_odd_float(const std::byte* from, Index count, std::byte* to, StepTerms /*terms*/) {
  for_blocks(count, kBlock, [=](Index i) REAXIS_INLINED {
    store(to + 4 * i, to_odd_floats(load_block<Number::f64, Doubles>(from + 8 * i)));
  });
}

template <bool E5M2>
void from_float8(const std::byte* from, Index count, std::byte* to, StepTerms /*terms*/) {
  constexpr Float8Format kFormat =
      float8_format(E5M2 ? DTypeKind::ieee_float : DTypeKind::finite_float);
  constexpr float kLastPlace = 2.0F / (1 << (kFormat.bias + kFormat.fraction_bits));
  for_blocks(count, kBlock, [=](Index i) REAXIS_INLINED {
    const Ints bits = load_integers<1, false>(from + i);
    const Ints rest = bits & 0x7f;
    const Ints moved = rest << (23 - kFormat.fraction_bits);
    const auto subnormal = (Ints)(__builtin_convertvector(rest, Floats) * kLastPlace);
    const Ints normal = moved + static_cast<int>((127 - kFormat.bias) << 23);
    const Ints special = 0x7f800000 | ((rest > 0x7c) & 0x00400000);
    const Ints result =
        select(rest < 1 << kFormat.fraction_bits, subnormal,
               select(rest < static_cast<int>(kFormat.not_finite), normal, special));
    store(to + 4 * i, (Words)result | (Words)(bits & 0x80) << 24);
  });
}

template <bool E5M2>
void to_float8(const std::byte* from, Index count, std::byte* to, StepTerms terms) {
  constexpr Float8Format kFormat =
      float8_format(E5M2 ? DTypeKind::ieee_float : DTypeKind::finite_float);
  constexpr int kDropped = 23 - kFormat.fraction_bits;
  constexpr int kLeastNormal = (128 - kFormat.bias) << 23;
  const Ints rounder = Ints{} + (kLeastNormal + (kDropped << 23));
  const Ints overflow = Ints{} + static_cast<int>(terms.high);
  for_blocks(count, kBlock, [=](Index i) REAXIS_INLINED {
    const auto v = load<Floats>(from + 4 * i);
    const Ints rest = (Ints)v & 0x7fffffff;
    const Ints subnormal = (Ints)((Floats)rest + (Floats)rounder) - rounder;
    const Ints rebased = rest - static_cast<int>((127 - kFormat.bias) << 23);
    const Ints normal =
        (rebased + ((1 << (kDropped - 1)) - 1) + (rebased >> kDropped & 1)) >> kDropped;
    Ints result = select(rest < kLeastNormal, subnormal, normal < overflow ? normal : overflow);
    result |= is_nan(v) & static_cast<int>(kFormat.nan);
    store_integers<1>(to + i, (Words)result | ((Words)v >> 24 & 0x80U));
  });
}

}  // namespace

const CastSteps cast_steps{
    .swap_bytes =
        [](Index width) {
          return width == 2 ? swap_bytes<2> : width == 4 ? swap_bytes<4> : swap_bytes<8>;
        },
    .test_bits = [](Index width) -> CastStep {
      if (width == 16) return test_bits<WordPair>;
      return by_width(width, [](auto known) { return test_bits<IntegerOf<known>>; });
    },
    .clamp = find_clamp,
    .resize = find_resize,
    .round =
        [](Index width) {
          return width == 4 ? round_into_range<float, Floats>
                            : round_into_range<double, HalfDoubles>;
        },
    .round_to_long = round_to_long,
    .truncate = truncate_to_long,
    .to_double =
        [](bool is_signed, bool to_odd) {
          if (is_signed) return to_odd ? to_double<true, true> : to_double<true, false>;
          return to_odd ? to_double<false, true> : to_double<false, false>;
        },
    .to_odd_float = to_odd_float,
    .from_float8 = [](bool is_e5m2) { return is_e5m2 ? from_float8<true> : from_float8<false>; },
    .to_float8 = [](bool is_e5m2) { return is_e5m2 ? to_float8<true> : to_float8<false>; },
};

}  // namespace reaxis::cpu::REAXIS_ISA
