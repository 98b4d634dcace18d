// The scalar formula against a search for the nearest value, and the kernels against the formula.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/channels.hpp"
#include "core/formula.hpp"
#include "cpu/epilogue/epilogue.hpp"
#include "reaxis/permute.hpp"
#include "reaxis/runtime.hpp"
#include "support/random_problems.hpp"

namespace reaxis::test {
namespace {

using cpu::available_isas;
using cpu::Epilogue;
using cpu::Isa;

constexpr double kInfinity = std::numeric_limits<double>::infinity();



std::vector<std::pair<DType, DType>> all_pairs() {
  std::vector<std::pair<DType, DType>> pairs{{kComplex64, kComplex64}, {kComplex128, kComplex128}};
  for (const DType real : {kFloat16, kBFloat16, kFloat32, kFloat64}) {
    for (const DType src : {kFloat16, kBFloat16, kFloat32, kFloat64, kInt8, kUInt8, kInt16, kUInt16,
                            kInt32, kUInt32}) {
      pairs.emplace_back(src, real);
    }
    pairs.emplace_back(real, kInt8);
    pairs.emplace_back(real, kUInt8);
  }
  return pairs;
}

template <class Visit>
void with_word(Index width, Visit visit) {
  if (width == 1) visit(std::uint8_t{});
  if (width == 2) visit(std::uint16_t{});
  if (width == 4) visit(std::uint32_t{});
  if (width == 8) visit(std::uint64_t{});
  if (width == 16) visit(std::array<std::uint64_t, 2>{});
}

void apply_formula(DType src, DType dst, const Arithmetic& arithmetic, const std::byte* from,
                   std::byte* to, double scale = 1.0, double offset = -0.0) {
  const Formula formula(src, dst, arithmetic);
  with_word(src.width(), [&](auto value) {
    with_word(dst.width(), [&](auto old) {
      if constexpr ((sizeof value == 16) == (sizeof old == 16)) {
        std::memcpy(&value, from, sizeof value);
        std::memcpy(&old, to, sizeof old);
        old = formula.apply(value, old, scale, offset);
        std::memcpy(to, &old, sizeof old);
      }
    });
  });
}

// Small integers, on which the arithmetic below is exact whether or not it is fused.
Bytes small_numbers(DType dtype, Index count, RandomProblems& random) {
  const bool is_complex = dtype.kind == DTypeKind::complex;
  const DType part = is_complex ? DType{DTypeKind::ieee_float, dtype.bits / 2} : dtype;
  Bytes bytes(count * dtype.width());
  for (Index at = 0; at < std::ssize(bytes); at += part.width()) {
    const Index integer = random.between(part.kind == DTypeKind::unsigned_int ? 0 : -120, 120);
    if (part.kind == DTypeKind::signed_int || part.kind == DTypeKind::unsigned_int) {
      std::memcpy(&bytes[at], &integer, part.width());
    } else {
      const double value = static_cast<double>(integer) + 0.5;
      apply_formula(kFloat64, part, {}, reinterpret_cast<const std::byte*>(&value), &bytes[at]);
    }
  }
  return bytes;
}

// From the definition of the format; the code after the largest finite one gives a power of two.
double value_of(int code, int fraction_bits) {
  const int bias = (1 << (14 - fraction_bits)) - 1;
  const int exponent = code >> fraction_bits;
  const int digits = code % (1 << fraction_bits) + (exponent > 0 ? 1 << fraction_bits : 0);
  return std::ldexp(digits, std::max(exponent, 1) - bias - fraction_bits);
}

// Casts with the formula and with each set of kernels.
template <class Word, class From>
void expect_casts(const std::vector<From>& values, DType dst, const std::vector<Word>& expected) {
  const auto* from = reinterpret_cast<const std::byte*>(values.data());
  std::vector<Word> results(values.size());
  auto* to = reinterpret_cast<std::byte*>(results.data());
  for (std::size_t i = 0; i < values.size(); ++i) {
    apply_formula(DType::of<From>(), dst, {}, from + i * sizeof(From), to + i * sizeof(Word));
    ASSERT_EQ(results[i], expected[i]) << values[i] << " to " << to_string(dst);
  }
  for (const Isa& isa : available_isas()) {
    std::fill(results.begin(), results.end(), 1);
    Epilogue(DType::of<From>(), dst, {}, to, isa).store(from, std::ssize(values), to, sizeof(Word));
    EXPECT_TRUE(results == expected) << to_string(dst) << " with " << isa.name;
  }
}

template <class From>
void expect_rounding_around_every_tie(DType dst, int fraction_bits) {
  const int infinity = 0x7fff >> fraction_bits << fraction_bits;
  std::vector<From> values;
  std::vector<std::uint16_t> expected;
  const auto add = [&](From value, int code) {
    values.insert(values.end(), {value, -value});
    expected.push_back(code);
    expected.push_back(code | 0x8000);
  };
  for (int code = 0; code < infinity; ++code) {
    const double low = value_of(code, fraction_bits);
    const auto tie = static_cast<From>((low + value_of(code + 1, fraction_bits)) / 2);
    add(static_cast<From>(low), code);
    add(std::nextafter(tie, From{0}), code);
    add(tie, code + code % 2);
    add(std::nextafter(tie, static_cast<From>(kInfinity)), code + 1);
  }
  add(std::numeric_limits<From>::denorm_min(), 0);
  add(std::numeric_limits<From>::max(), infinity);
  add(static_cast<From>(kInfinity), infinity);
  add(std::numeric_limits<From>::quiet_NaN(), infinity | 1 << (fraction_bits - 1));
  expect_casts(values, dst, expected);
}

TEST(Rounding, ToNearestEvenAroundEveryTieOf16BitFloats) {
  expect_rounding_around_every_tie<float>(kFloat16, 10);
  expect_rounding_around_every_tie<double>(kFloat16, 10);
  expect_rounding_around_every_tie<float>(kBFloat16, 7);
  expect_rounding_around_every_tie<double>(kBFloat16, 7);
}

TEST(Rounding, ANaNWithOnlyLowBitsStaysNaN) {
  const std::vector floats{same_bits<float>(0x7f800001U), same_bits<float>(0xffffffffU)};
  const std::vector doubles{same_bits<double>(std::uint64_t{0x7ff0000000000001}),
                            same_bits<double>(~std::uint64_t{0})};
  expect_casts<std::uint16_t>(floats, kFloat16, {0x7e00, 0xffff});
  expect_casts<std::uint16_t>(doubles, kFloat16, {0x7e00, 0xffff});
  expect_casts<std::uint16_t>(floats, kBFloat16, {0x7fc0, 0xffff});
  expect_casts<std::uint16_t>(doubles, kBFloat16, {0x7fc0, 0xffff});
}

TEST(Rounding, WideIntegersAreRoundedOnce) {
  // Through float32, 2^30 + 2^22 + 1 would become a tie, and go down.
  expect_casts<std::uint16_t>(std::vector<std::int32_t>{0x40400001, 0x40400000, -0x40400001},
                              kBFloat16, {0x4e81, 0x4e80, 0xce81});
  expect_casts<std::uint16_t>(std::vector<std::uint32_t>{0x80800001, 0xffffffff}, kBFloat16,
                              {0x4f01, 0x4f80});
}

TEST(Rounding, BytesRoundToEvenAndSaturate) {
  std::vector<double> values{kInfinity, -kInfinity, 1e300, -1e300, 3e9, -3e9, std::nan("")};
  for (int i = -300; i < 300; ++i) {
    const double tie = i + 0.5;
    values.insert(values.end(), {tie, std::nextafter(tie, -1e9), std::nextafter(tie, 1e9)});
  }
  for (const int low : {-128, 0}) {
    std::vector<std::uint8_t> expected(values.size());
    std::transform(values.begin(), values.end(), expected.begin(), [&](double value) {
      if (std::isnan(value)) return 0;
      return static_cast<int>(std::clamp<double>(std::nearbyint(value), low, low + 255));
    });
    expect_casts(values, low < 0 ? kInt8 : kUInt8, expected);
  }
}

TEST(Kernels, CastEveryShortValueAndRandomLongOnesAsTheFormulaDoes) {
  constexpr Index kCount = 1 << 16;
  for (const auto& [src, dst] : all_pairs()) {
    Bytes values = random_bytes(kCount * src.width(), 1);
    for (Index i = 0; src.width() == 2 && i < kCount; ++i) std::memcpy(&values[2 * i], &i, 2);
    const Arithmetic arithmetic{.conj = true};
    Bytes expected(kCount * dst.width());
    for (Index i = 0; i < kCount; ++i) {
      apply_formula(src, dst, arithmetic, &values[i * src.width()], &expected[i * dst.width()]);
    }
    for (const Isa& isa : available_isas()) {
      Bytes results(expected.size());
      Epilogue(src, dst, arithmetic, results.data(), isa)
          .store(values.data(), kCount, results.data(), dst.width());
      EXPECT_TRUE(results == expected) << to_string(src) << " to " << to_string(dst);
    }
  }
}

TEST(Kernels, MatchTheFormulaAtEveryLengthAndStride) {
  RandomProblems random(2);
  for (const auto& [src, dst] : all_pairs()) {
    for (Index length = 0; length < 60; ++length) {
      const Index count = length < 40 ? length : random.between(40, 400);
      const double imag = src.kind == DTypeKind::complex && random.one_in(2) ? 0.25 : 0;
      Arithmetic arithmetic{.alpha = {random.one_in(3) ? 1 : -1.75, imag},
                            .conj = random.one_in(2)};
      if (random.one_in(2)) arithmetic.beta = {2.5, random.one_in(2) ? imag : 0};
      const Index step = random.pick({1, 1, -1, 3});
      const Index first = (step < 0 ? count : 1) * dst.width();
      const Index stride = step * dst.width();
      const Bytes values = small_numbers(src, count, random);
      const Bytes before = small_numbers(dst, 3 * count + 2, random);

      Bytes expected = before;
      for (Index i = 0; i < count; ++i) {
        apply_formula(src, dst, arithmetic, &values[i * src.width()],
                      &expected[first + i * stride]);
      }
      for (const Isa& isa : available_isas()) {
        Bytes results = before;
        const Epilogue epilogue(src, dst, arithmetic, results.data(), isa);
        if (count > 0) epilogue.store(values.data(), count, &results[first], stride);
        ASSERT_TRUE(results == expected)
            << to_string(src) << " to " << to_string(dst) << ", " << count << " by " << step;
      }
    }
  }
}

TEST(Kernels, RoundAlikeHoweverARunIsCut) {
  constexpr Index kCount = 100;
  RandomProblems random(3);
  const Arithmetic arithmetic{.alpha = 0.1, .beta = 0.7};
  for (const DType type : {kFloat32, kFloat64, kComplex64}) {
    const Bytes values = small_numbers(type, kCount, random);
    for (const Isa& isa : available_isas()) {
      Bytes whole = small_numbers(type, kCount, random);
      Bytes pieces = whole;
      const Epilogue epilogue(type, type, arithmetic, nullptr, isa);
      epilogue.store(values.data(), kCount, whole.data(), type.width());
      for (Index at = 0; at < std::ssize(values); at += type.width()) {
        epilogue.store(&values[at], 1, &pieces[at], type.width());
      }
      EXPECT_TRUE(whole == pieces) << to_string(type);
    }
  }
}

// Axes in any order, some reversed and some followed by a gap.
View random_destination(const Dims& shape, DType dtype, Bytes& memory, RandomProblems& random) {
  Dims strides = shape;
  Index elements = 1;
  Index first = 0;
  const bool dense = random.one_in(2);
  for (const Index axis : normalize_axes(random.axes(shape.size()), shape.size())) {
    if (!dense && random.one_in(2)) elements += random.between(1, 3);
    const bool reversed = random.one_in(5);
    strides[axis] = (reversed ? -elements : elements) * dtype.width();
    if (reversed) first += (shape[axis] - 1) * elements;
    elements *= shape[axis];
  }
  memory = small_numbers(dtype, elements, random);
  return {&memory[first * dtype.width()], shape, strides, dtype};
}

TEST(PerChannel, FollowsItsAxisIntoAnyDestination) {
  RandomProblems random(4);
  const auto pairs = all_pairs();
  for (int round = 0; round < 600; ++round) {
    const auto [src_dtype, dst_dtype] = pairs[random.between(2, std::ssize(pairs) - 1)];
    Dims shape;
    for (Index left = random.between(1, 4); left > 0 && element_count(shape) < 1000; --left) {
      shape.push_back(random.pick({1, 2, 3, 3, 4, 7, 16, 70}));
    }
    const Dims axes = random.axes(shape.size());
    const Bytes values = small_numbers(src_dtype, element_count(shape), random);
    const ConstView src(values.data(), shape, src_dtype);
    Bytes memory;
    const View dst = random_destination(permuted_shape(shape, axes), dst_dtype, memory, random);

    const auto axis = static_cast<int>(random.between(0, shape.size() - 1));
    std::vector<double> scale;
    std::vector<double> offset;
    for (Index c = 0; c < dst.shape[axis]; ++c) {
      scale.push_back(static_cast<double>(random.between(1, 16)) / 8);
      offset.push_back(static_cast<double>(random.between(-50, 50)));
    }
    const PerChannel channels(dst, axis, scale, offset);
    const Arithmetic arithmetic{
        .alpha = 0.5, .beta = random.one_in(2) ? 2.0 : 0.0, .channels = &channels};

    Bytes expected = memory;
    std::byte* origin = &expected[static_cast<std::byte*>(dst.data) - memory.data()];
    const Move move = lower_permute(src, dst, axes).moves[0];
    for (Index c = 0; c < dst.shape[axis]; ++c) {
      for_each_element(restrict_axis(move, axis, {c, c + 1}), [&, from = src_dtype, to = dst_dtype](
                                                                  Index read, Index written, bool) {
        apply_formula(from, to, arithmetic, &values[read], origin + written, scale[c], offset[c]);
      });
    }
    permute(src, dst, axes, {.arithmetic = arithmetic});
    ASSERT_TRUE(memory == expected) << to_string(move) << ", axis " << axis;
  }
}

TEST(Arithmetic, APlanRunsAgainWithOtherScalars) {
  const float a[] = {0, 1, 2, 3, 4, 5};
  std::vector<float> b(6, std::nanf(""));
  const Plan transpose = plan({2, 3}, {1, 0}, kFloat32);
  transpose(a, b.data(), {.arithmetic = {.alpha = 2}});
  EXPECT_EQ(b, (std::vector<float>{0, 6, 2, 8, 4, 10}));
  transpose(a, b.data(), {.arithmetic = {.alpha = -1, .beta = 3}});
  EXPECT_EQ(b, (std::vector<float>{0, 15, 5, 20, 10, 25}));
}

TEST(Arithmetic, RefusesWhatIsNotDefined) {
  const auto refused = [](DType src, DType dst, Arithmetic arithmetic, const char* words) {
    return refuses([&] { check_arithmetic(src, dst, arithmetic); }, words, ErrorCode::invalid_type);
  };
  EXPECT_TRUE(refused(kInt64, kFloat32, {}, "cannot cast int64 to float32"));
  EXPECT_TRUE(refused(kFloat32, kInt16, {}, "cannot cast float32 to int16"));
  EXPECT_TRUE(refused(kUInt8, kInt8, {}, "cannot cast uint8 to int8"));
  EXPECT_TRUE(refused(kComplex64, kComplex128, {}, "cannot cast complex64"));
  EXPECT_TRUE(refused(kUInt8, kUInt8, {.alpha = 2}, "give the result a float type"));
  EXPECT_TRUE(refused(kNibble, kNibble, {.beta = 1}, "arithmetic on 4-bit"));
  EXPECT_TRUE(refused(kFloat32, kFloat32, {.beta = {0, 1}}, "beta has the imaginary part 1"));

  const TensorDesc image({3, 4}, kFloat32);
  const PerChannel channels(image, 0, {2});
  EXPECT_TRUE(refused(kFloat32, kFloat16, {.channels = &channels}, "prepared for"));
  EXPECT_TRUE(refuses([&] { return PerChannel(image, 2, {2}); }, "channel axis 2"));
  EXPECT_TRUE(refuses([&] { return PerChannel(image, -1, {}, {1, 2, 3}); }, "offset has 3 values"));
  const TensorDesc interleaved({3, 2}, {8, 12}, kFloat32);
  EXPECT_TRUE(refuses(
      [&] {
        return PerChannel(interleaved, 0, {1, 2, 3});
      },
      "axes nest", ErrorCode::unsupported));
}

}  // namespace
}  // namespace reaxis::test
