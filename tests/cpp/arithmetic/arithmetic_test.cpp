// The scalar formula against a search for the nearest value, and the kernels against the formula.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/channels.hpp"
#include "core/formula.hpp"
#include "cpu/epilogue/epilogue.hpp"
#include "reaxis/permute.hpp"
#include "reaxis/runtime.hpp"
#include "support/numbers.hpp"
#include "support/random_problems.hpp"

namespace reaxis::test {
namespace {

using cpu::available_isas;
using cpu::Epilogue;
using cpu::Isa;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

std::vector<std::pair<DType, DType>> all_pairs() {
  std::vector<std::pair<DType, DType>> pairs;
  for (const DType src : all_numbers()) {
    for (const DType dst : all_numbers()) pairs.emplace_back(src, dst);
  }
  return pairs;
}

// Small integers, on which the arithmetic below is exact whether or not it is fused.
Bytes small_numbers(DType dtype, Index count, RandomProblems& random) {
  const DType part = real_part(dtype);
  Bytes bytes(count * dtype.width());
  for (Index at = 0; at < std::ssize(bytes); at += part.width()) {
    const double value = static_cast<double>(random.between(-120, 120)) + 0.5;
    apply_formula(kFloat64, part, {}, reinterpret_cast<const std::byte*>(&value), &bytes[at]);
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

// Random bits, of which every other number is shifted down to a random size.
Bytes cast_inputs(DType src) {
  const Index count = src.width() == 2 && !src.is_swapped() ? 1 << 16 : 1 << 11;
  Bytes values = random_bytes(count * src.width(), 1);
  const DType part = real_part(src);
  for (Index i = 0; i < count; ++i) {
    std::byte* value = &values[i * src.width()];
    if (src.width() <= 2) {
      std::memcpy(value, &i, src.width());
    } else if (i % 2 == 0) {
      std::int64_t number = 0;
      std::memcpy(&number, &values[i], sizeof number);
      const double scaled = std::ldexp(static_cast<double>(number), -static_cast<int>(i / 2 % 72));
      apply_formula(kFloat64, part, {}, reinterpret_cast<const std::byte*>(&scaled), value);
    }
  }
  return values;
}

TEST(Kernels, CastEveryShortValueAndRandomLongOnesAsTheFormulaDoes) {
  for (const DType src : all_numbers()) {
    const Bytes values = cast_inputs(src);
    const Index count = std::ssize(values) / src.width();
    for (const DType dst : all_numbers()) {
      for (const CastRule rule : {CastRule::nearest, CastRule::pytorch}) {
        const Arithmetic arithmetic{.conj = is_complex(src) && is_complex(dst), .cast = rule};
        Bytes expected(count * dst.width());
        for (Index i = 0; i < count; ++i) {
          apply_formula(src, dst, arithmetic, &values[i * src.width()], &expected[i * dst.width()]);
        }
        unify_nans(dst, expected);
        for (const Isa& isa : available_isas()) {
          Bytes results(expected.size());
          Epilogue(src, dst, arithmetic, results.data(), isa)
              .store(values.data(), count, results.data(), dst.width());
          if (results != expected) unify_nans(dst, results);
          ASSERT_TRUE(results == expected)
              << to_string(src) << " to " << to_string(dst) << " with " << isa.name;
        }
      }
    }
  }
}

TEST(Rounding, AsPyTorchTruncatesAndWraps) {
  const auto cast = []<class From, class To>(From value, To result, DType dst = DType::of<To>()) {
    permute(ConstView(&value, {1}), View(&result, {1}, dst), {0},
            {.arithmetic = {.cast = CastRule::pytorch}});
    return result;
  };
  EXPECT_EQ(cast(-2.9F, std::int32_t{}), -2);
  EXPECT_EQ(cast(300.7F, std::uint8_t{}), 44);
  EXPECT_EQ(cast(-1.0, std::uint8_t{}), 255);
  EXPECT_EQ(cast(0x1.8p63, std::uint64_t{}), std::uint64_t{3} << 62);
  EXPECT_EQ(cast(std::int64_t{-129}, std::int8_t{}), 127);
  EXPECT_EQ(cast(std::int8_t{-1}, std::uint64_t{}), ~std::uint64_t{0});
  EXPECT_EQ(cast(-500.0F, std::uint8_t{}, kFloat8E4M3FN), 0xfe);
  EXPECT_EQ(cast(1 + 0x1p-11 + 0x1p-40, std::uint16_t{}, kFloat16), 0x3c00);
}

TEST(Kernels, MatchTheFormulaAtEveryLengthAndStride) {
  RandomProblems random(2);
  for (const auto& [src, dst] : all_pairs()) {
    for (Index length = 0; length < 60;
         length += is_common_pair(src, dst) ? 1 : random.between(1, 12)) {
      const Index count = length < 40 ? length : random.between(40, 600);
      const double imag = is_complex(src) && random.one_in(2) ? 0.25 : 0;
      Arithmetic arithmetic{.alpha = {random.one_in(3) ? 1 : -1.75, imag},
                            .conj = random.one_in(2)};
      if (random.one_in(2)) arithmetic.beta = {2.5, random.one_in(2) ? imag : 0};
      if (!takes_arithmetic(src, dst)) arithmetic = {};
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
  auto pairs = all_pairs();
  std::erase_if(pairs, [](auto pair) {
    return is_complex(pair.first) || !takes_arithmetic(pair.first, pair.second);
  });
  for (int round = 0; round < 2000; ++round) {
    const auto [src_dtype, dst_dtype] = pairs[random.between(0, std::ssize(pairs) - 1)];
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
  EXPECT_TRUE(refused(DType::opaque(1), kBool, {}, "can only be moved"));
  EXPECT_TRUE(refused(DType::opaque(8), kFloat32, {}, "cannot cast 8-byte to float32"));
  EXPECT_TRUE(refused(kInt8, kNibble, {}, "4-bit elements can only be moved"));
  EXPECT_TRUE(refused(kInt64, kInt32, {.alpha = 2}, "give the result a float type"));
  EXPECT_TRUE(refused(kFloat32, kBool, {.alpha = 2}, "give the result a float type"));
  EXPECT_TRUE(refused(kComplex64, kFloat32, {.conj = true}, "either both sides are complex"));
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
