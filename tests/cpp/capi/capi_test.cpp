#include <gtest/gtest.h>

#include <complex>
#include <string>
#include <thread>
#include <vector>

#include "reaxis/reaxis.h"

namespace {

using Floats = std::vector<float>;
using Shape = std::vector<int64_t>;

const Shape kWide{2, 3};
const Shape kTall{3, 2};
const Floats kValues{0, 1, 2, 3, 4, 5};

reaxis_tensor tensor(int32_t dtype, const Shape& shape, int32_t order = REAXIS_ROW_MAJOR) {
  return {dtype, static_cast<int32_t>(shape.size()), shape.data(), nullptr, order, REAXIS_CPU};
}

testing::AssertionResult fails(reaxis_status status, const std::string& words,
                               reaxis_status expected = REAXIS_INVALID_ARGUMENT) {
  const std::string message = reaxis_last_error();
  if (status == expected && message.find(words) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "status " << status << ": " << message;
}

TEST(CInterface, PermutesInEitherOrderAndWithStrides) {
  reaxis_tensor src = tensor(REAXIS_FLOAT32, kWide);
  reaxis_tensor dst = tensor(REAXIS_FLOAT32, kTall);
  Floats result(6);
  ASSERT_EQ(reaxis_permute(&src, kValues.data(), &dst, result.data(), nullptr, nullptr), REAXIS_OK);
  EXPECT_EQ(result, (Floats{0, 3, 1, 4, 2, 5}));

  src.order = dst.order = REAXIS_COLUMN_MAJOR;
  const int64_t axes[] = {-1, 0};
  ASSERT_EQ(reaxis_permute(&src, kValues.data(), &dst, result.data(), axes, nullptr), REAXIS_OK);
  EXPECT_EQ(result, (Floats{0, 2, 4, 1, 3, 5}));

  const int64_t strides[] = {0, 8};
  src.strides = strides;
  src.dtype = dst.dtype = -4;
  const reaxis_options options{2, nullptr};
  ASSERT_EQ(reaxis_permute(&src, kValues.data(), &dst, result.data(), axes, &options), REAXIS_OK);
  EXPECT_EQ(result, (Floats{0, 2, 4, 0, 2, 4}));
}

TEST(CInterface, EachTypeCodeNamesItsType) {
  const std::pair<int32_t, std::string> names[] = {{REAXIS_INT8, "int8"},
                                                   {REAXIS_INT16, "int16"},
                                                   {REAXIS_INT32, "int32"},
                                                   {REAXIS_INT64, "int64"},
                                                   {REAXIS_UINT8, "uint8"},
                                                   {REAXIS_UINT16, "uint16"},
                                                   {REAXIS_UINT32, "uint32"},
                                                   {REAXIS_UINT64, "uint64"},
                                                   {REAXIS_FLOAT16, "float16"},
                                                   {REAXIS_BFLOAT16, "bfloat16"},
                                                   {REAXIS_FLOAT32, "float32"},
                                                   {REAXIS_FLOAT64, "float64"},
                                                   {REAXIS_COMPLEX64, "complex64"},
                                                   {REAXIS_COMPLEX128, "complex128"},
                                                   {REAXIS_NIBBLE, "4-bit"},
                                                   {-12, "12-byte"},
                                                   {REAXIS_BOOL, "bool"},
                                                   {REAXIS_FLOAT8_E4M3FN, "float8_e4m3fn"},
                                                   {REAXIS_FLOAT8_E5M2, "float8_e5m2"},
                                                   {REAXIS_FLOAT32 + REAXIS_SWAPPED, ">f4"}};
  for (const auto& [code, name] : names) {
    const reaxis_tensor both = tensor(code, kWide);
    const int64_t axes[] = {0, 1};
    reaxis_plan* plan = nullptr;
    ASSERT_EQ(reaxis_plan_permute(&both, &both, axes, 0, &plan), REAXIS_OK);
    EXPECT_NE(std::string(reaxis_plan_description(plan)).find(" " + name + " "), std::string::npos);
    reaxis_plan_destroy(plan);
  }
}

TEST(CInterface, ScalesComplexNumbers) {
  const Shape one{1};
  const reaxis_tensor both = tensor(REAXIS_COMPLEX128, one);
  const std::complex<double> a(1, 2);
  std::complex<double> b(3, 4);
  const reaxis_scaling scaling{2, 5, 1, -1, 1, 0, nullptr, nullptr};
  ASSERT_EQ(reaxis_permute_scaled(&both, &a, &both, &b, nullptr, &scaling, nullptr), REAXIS_OK);
  EXPECT_EQ(b, std::complex<double>(23, 14));
}

TEST(CInterface, AnAlphaThatIsLeftUnsetIsRefused) {
  const Shape one{1};
  const reaxis_tensor both = tensor(REAXIS_FLOAT64, one);
  const double a = 3;
  double b = 5;
  reaxis_scaling scaling{};
  scaling.beta = 2;
  const auto run = [&] {
    return reaxis_permute_scaled(&both, &a, &both, &b, nullptr, &scaling, nullptr);
  };
  EXPECT_TRUE(fails(run(), "alpha is 0, as if left unset"));
  EXPECT_EQ(b, 5);
  scaling.alpha = REAXIS_ALPHA_ZERO;
  EXPECT_EQ(run(), REAXIS_OK);
  EXPECT_EQ(b, 10);
}

TEST(CInterface, APlanCastsAndRunsWithAnyScaling) {
  const reaxis_tensor src = tensor(REAXIS_UINT8, kWide);
  const reaxis_tensor dst = tensor(REAXIS_FLOAT32, kTall);
  const uint8_t pixels[] = {0, 1, 2, 3, 4, 255};
  Floats result(6);
  reaxis_plan* plan = nullptr;
  ASSERT_EQ(reaxis_plan_permute(&src, &dst, nullptr, 1, &plan), REAXIS_OK);
  EXPECT_GE(reaxis_plan_workspace_bytes(plan), 0);
  EXPECT_EQ(reaxis_plan_run(plan, pixels, result.data(), nullptr, nullptr), REAXIS_OK);
  EXPECT_EQ(result, (Floats{0, 3, 1, 4, 2, 255}));

  const double scale[] = {1, 10};
  const double offset[] = {-1, 0};
  reaxis_scaling scaling{2, 1, 0, 0, 0, -1, scale, offset};
  EXPECT_EQ(reaxis_plan_run(plan, pixels, result.data(), &scaling, nullptr), REAXIS_OK);
  EXPECT_EQ(result, (Floats{-1, 63, 2, 84, 5, 5355}));
  scaling.channel_axis = 2;
  EXPECT_TRUE(fails(reaxis_plan_run(plan, pixels, result.data(), &scaling, nullptr), "axis 2"));
  reaxis_plan_destroy(plan);
}

TEST(CInterface, PermutesInPlaceInTheTensorsOrder) {
  Floats data = kValues;
  const reaxis_tensor rows = tensor(REAXIS_FLOAT32, kWide);
  ASSERT_EQ(reaxis_permute_inplace(&rows, data.data(), nullptr, nullptr), REAXIS_OK);
  EXPECT_EQ(data, (Floats{0, 3, 1, 4, 2, 5}));
  data = kValues;
  const reaxis_tensor columns = tensor(REAXIS_FLOAT32, kWide, REAXIS_COLUMN_MAJOR);
  ASSERT_EQ(reaxis_permute_inplace(&columns, data.data(), nullptr, nullptr), REAXIS_OK);
  EXPECT_EQ(data, (Floats{0, 2, 4, 1, 3, 5}));
}

TEST(CInterface, ConvertsToABlockedLayoutAndBack) {
  const Shape logical{1, 3, 1, 2};
  const reaxis_tensor plain = tensor(REAXIS_FLOAT32, logical);
  const reaxis_conversion there{"NCHW", "NC1HWC0", 4, nullptr, 0};
  Shape storage(5);
  int32_t rank = 4;
  EXPECT_TRUE(fails(reaxis_converted_shape(&plain, &there, REAXIS_FLOAT32, storage.data(), &rank),
                    "room for 4"));
  rank = 5;
  ASSERT_EQ(reaxis_converted_shape(&plain, &there, REAXIS_FLOAT32, storage.data(), &rank),
            REAXIS_OK);
  ASSERT_EQ(storage, (Shape{1, 1, 1, 2, 4}));

  const reaxis_tensor blocked = tensor(REAXIS_FLOAT32, storage);
  Floats blocks(8, -1);
  ASSERT_EQ(reaxis_convert(&plain, kValues.data(), &blocked, blocks.data(), &there, nullptr),
            REAXIS_OK);
  EXPECT_EQ(blocks, (Floats{0, 2, 4, 0, 1, 3, 5, 0}));

  const reaxis_conversion back{"NC1HWC0", "NCHW", 0, logical.data(), 4};
  reaxis_plan* plan = nullptr;
  ASSERT_EQ(reaxis_plan_convert(&blocked, &plain, &back, 0, &plan), REAXIS_OK);
  Floats result(6);
  EXPECT_EQ(reaxis_plan_run(plan, blocks.data(), result.data(), nullptr, nullptr), REAXIS_OK);
  EXPECT_EQ(result, kValues);
  reaxis_plan_destroy(plan);
}

TEST(CInterface, RearrangesPadsAndRepeats) {
  const reaxis_axis_size two{"p", 2};
  const auto rearranged = [](const reaxis_pattern& pattern, const Shape& expected, int32_t order) {
    const reaxis_tensor src = tensor(REAXIS_FLOAT32, kWide, order);
    Shape shape(3);
    int32_t rank = 3;
    EXPECT_EQ(reaxis_rearranged_shape(&src, &pattern, shape.data(), &rank), REAXIS_OK);
    shape.resize(rank);
    EXPECT_EQ(shape, expected);
    const reaxis_tensor dst = tensor(REAXIS_FLOAT32, expected);
    Floats result(expected[0] * expected[1], -1);
    EXPECT_EQ(reaxis_rearrange(&src, kValues.data(), &dst, result.data(), &pattern, nullptr),
              REAXIS_OK);
    return result;
  };
  EXPECT_EQ(rearranged({"a b -> 1 (a b)", nullptr, 0, 0, 0}, {1, 6}, REAXIS_COLUMN_MAJOR),
            (Floats{0, 2, 4, 1, 3, 5}));
  EXPECT_EQ(rearranged({"a (b p) -> p (a b)", &two, 1, 0, 1}, {2, 4}, REAXIS_ROW_MAJOR),
            (Floats{0, 2, 3, 5, 1, 0, 4, 0}));
  EXPECT_EQ(rearranged({"a b -> b (a p)", &two, 1, 1, 0}, {3, 4}, REAXIS_ROW_MAJOR),
            (Floats{0, 0, 3, 3, 1, 1, 4, 4, 2, 2, 5, 5}));
}

TEST(CInterface, APlannedPatternCastsAndScales) {
  const Shape flat{6};
  const reaxis_tensor src = tensor(REAXIS_FLOAT32, flat);
  const reaxis_tensor dst = tensor(REAXIS_INT64, kTall);
  const reaxis_axis_size size{"a", 2};
  const reaxis_pattern pattern{"(a b) -> b a", &size, 1, 0, 0};
  const reaxis_scaling scaling{10, 0, 0, 0, 0, 0, nullptr, nullptr};
  std::vector<int64_t> result(6);
  reaxis_plan* plan = nullptr;
  ASSERT_EQ(reaxis_plan_rearrange(&src, &dst, &pattern, 0, &plan), REAXIS_OK);
  EXPECT_EQ(reaxis_plan_run(plan, kValues.data(), result.data(), &scaling, nullptr), REAXIS_OK);
  EXPECT_EQ(result, (std::vector<int64_t>{0, 30, 10, 40, 20, 50}));
  reaxis_plan_destroy(plan);
}

TEST(CInterface, BadPatternsAreRefused) {
  const reaxis_tensor src = tensor(REAXIS_FLOAT32, kWide);
  const reaxis_tensor dst = tensor(REAXIS_FLOAT32, kTall);
  Floats result(6, -1);
  const auto rearrange = [&](const reaxis_pattern& pattern) {
    return reaxis_rearrange(&src, kValues.data(), &dst, result.data(), &pattern, nullptr);
  };
  const reaxis_axis_size unnamed{nullptr, 2};
  EXPECT_TRUE(fails(rearrange({}), "pattern->text is null"));
  EXPECT_TRUE(fails(rearrange({"a b -> b a", nullptr, 1, 0, 0}), "pattern->sizes is null"));
  EXPECT_TRUE(fails(rearrange({"a b -> b a", &unnamed, 1, 0, 0}), "a name in pattern->sizes"));
  EXPECT_TRUE(fails(rearrange({"a b -> b a", nullptr, -1, 0, 0}), "size_count is -1"));
  EXPECT_TRUE(fails(rearrange({"a b", nullptr, 0, 0, 0}), "->"));
  EXPECT_TRUE(fails(rearrange({"a b -> a b", nullptr, 0, 0, 0}), "[3, 2]"));
  EXPECT_TRUE(fails(reaxis_rearrange(&src, kValues.data(), &dst, result.data(), nullptr, nullptr),
                    "pattern is null"));
  EXPECT_EQ(result, Floats(6, -1));
}

TEST(CInterface, BadArgumentsGetAStatusAndAMessage) {
  const reaxis_tensor good = tensor(REAXIS_FLOAT32, kWide);
  const reaxis_tensor dst = tensor(REAXIS_FLOAT32, kTall);
  Floats result(6, -1);
  const auto permute_with = [&](int32_t reaxis_tensor::*field, int32_t value) {
    reaxis_tensor src = good;
    src.*field = value;
    return reaxis_permute(&src, kValues.data(), &dst, result.data(), nullptr, nullptr);
  };
  EXPECT_TRUE(fails(permute_with(&reaxis_tensor::rank, -1), "src has rank -1"));
  EXPECT_TRUE(fails(permute_with(&reaxis_tensor::rank, 65), "src has rank 65"));
  EXPECT_TRUE(fails(permute_with(&reaxis_tensor::order, 2), "order 2"));
  EXPECT_TRUE(fails(permute_with(&reaxis_tensor::device, -1), "device -1"));
  EXPECT_TRUE(fails(permute_with(&reaxis_tensor::dtype, 0), "dtype 0", REAXIS_INVALID_TYPE));
  EXPECT_TRUE(fails(permute_with(&reaxis_tensor::dtype, 19), "dtype 19", REAXIS_INVALID_TYPE));
  EXPECT_TRUE(fails(permute_with(&reaxis_tensor::dtype, -8), "cannot cast", REAXIS_INVALID_TYPE));
  EXPECT_TRUE(fails(reaxis_permute(nullptr, kValues.data(), &dst, result.data(), nullptr, nullptr),
                    "src is null"));
  EXPECT_TRUE(fails(reaxis_permute(&good, nullptr, &dst, result.data(), nullptr, nullptr), "null"));
  const reaxis_conversion unnamed{};
  EXPECT_TRUE(fails(reaxis_convert(&good, kValues.data(), &dst, result.data(), &unnamed, nullptr),
                    "conversion->from is null"));
  EXPECT_TRUE(fails(reaxis_plan_run(nullptr, kValues.data(), result.data(), nullptr, nullptr),
                    "plan is null"));
  EXPECT_TRUE(fails(reaxis_plan_permute(&good, &dst, nullptr, 0, nullptr), "plan is null"));
  EXPECT_EQ(result, Floats(6, -1));

  auto* plan = reinterpret_cast<reaxis_plan*>(&result);
  EXPECT_TRUE(fails(reaxis_plan_permute(&good, &good, nullptr, 0, &plan), "has shape [2, 3]"));
  EXPECT_EQ(plan, nullptr);
  reaxis_plan_destroy(plan);
}

TEST(CInterface, EachThreadHasItsOwnLastError) {
  ASSERT_TRUE(fails(reaxis_set_num_threads(-1), "-1"));
  std::thread([] { EXPECT_STREQ(reaxis_last_error(), ""); }).join();
  int32_t threads = 0;
  EXPECT_EQ(reaxis_set_num_threads(3), REAXIS_OK);
  EXPECT_EQ(reaxis_num_threads(&threads), REAXIS_OK);
  EXPECT_EQ(threads, 3);
  EXPECT_EQ(reaxis_set_num_threads(0), REAXIS_OK);
}

}  // namespace
