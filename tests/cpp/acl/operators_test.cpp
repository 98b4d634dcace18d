#include <algorithm>
#include <limits>

#include "aclnnop/aclnn_channel_shuffle.h"
#include "aclnnop/aclnn_confusion_transpose.h"
#include "aclnnop/aclnn_copy.h"
#include "aclnnop/aclnn_npu_format_cast.h"
#include "aclnnop/aclnn_permute.h"
#include "aclnnop/aclnn_trans_matmul_weight.h"
#include "support.hpp"

namespace reaxis::test {
namespace {

using Values = std::vector<int32_t>;
constexpr int64_t kHuge = std::numeric_limits<int64_t>::max();

aclnnStatus permute(const Tensor& self, const Shape& dims, const Tensor& out) {
  return REAXIS_CALL(aclnnPermute, self, Ints(dims), out);
}

TEST(Permute, GivesWhatCannsExamplesPrint) {
  Values in = counting(8, 1);
  Values out(8);
  ASSERT_EQ(permute({{4, 2}, in.data()}, {1, 0}, {{2, 4}, out.data()}), 0);
  EXPECT_EQ(out, (Values{1, 3, 5, 7, 2, 4, 6, 8}));
  in = {1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8, 8, 9, 9};
  out.resize(18);
  ASSERT_EQ(permute({{3, 3, 2}, in.data()}, {0, 2, 1}, {{3, 2, 3}, out.data()}), 0);
  EXPECT_EQ(out, (Values{1, 2, 3, 1, 2, 3, 4, 5, 6, 4, 5, 6, 7, 8, 9, 7, 8, 9}));
}

TEST(Permute, TakesEachOfItsTypesAndNoOther) {
  const Shape taken{0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 11, 12, 16, 17, 27, 34, 35, 36};
  for (int value = -2; value < 64; ++value) {
    const auto type = static_cast<aclDataType>(value);
    const size_t width = aclDataTypeSize(type);
    std::vector<uint8_t> in = counting<uint8_t>(64);
    std::vector<uint8_t> out(64);
    const int status = permute({{2, 2}, in.data(), {type}}, {1, 0}, {{2, 2}, out.data(), {type}});
    if (std::count(taken.begin(), taken.end(), value) == 0) {
      EXPECT_TRUE(fails(status, 161002, "self has dtype")) << value;
    } else {
      EXPECT_EQ(status, 0) << value;
      EXPECT_EQ(out[2 * width - 1], 3 * width - 1) << value;
    }
  }
}

TEST(Permute, HonoursViewsOnBothSides) {
  Values in = counting(12);
  Values out(10, -1);
  const Tensor reversed({2, 3}, in.data(), {.strides{6, -2}, .offset = 5, .storage = Shape{12}});
  const Tensor spaced({3, 2}, out.data(), {.strides{3, 1}, .offset = 1, .storage = Shape{10}});
  ASSERT_EQ(permute(reversed, {1, 0}, spaced), 0);
  EXPECT_EQ(out, (Values{-1, 5, 11, -1, 3, 9, -1, 1, 7, -1}));
  const Tensor broadcast({2, 3}, in.data(), {.strides{0, 1}, .storage = Shape{3}});
  ASSERT_EQ(permute(broadcast, {-1, -2}, spaced), 0);
  EXPECT_EQ(out, (Values{-1, 0, 0, -1, 1, 1, -1, 2, 2, -1}));
}

TEST(Permute, TakesRankZeroOverlapAndUnstatedStorage) {
  Values data = counting(16);
  const Tensor corner({3, 3}, data.data(), {.strides{4, 1}, .storage = Shape{}});
  ASSERT_EQ(permute(corner, {1, 0}, corner), 0);
  EXPECT_EQ(data, (Values{0, 4, 8, 3, 1, 5, 9, 7, 2, 6, 10, 11, 12, 13, 14, 15}));
  ASSERT_EQ(permute({{}, &data[15]}, {}, {{}, data.data()}), 0);
  ASSERT_EQ(permute({{1}, &data[14], {.strides{kHuge}}}, {0}, {{1}, &data[1]}), 0);
  EXPECT_EQ(data[0], 15);
  EXPECT_EQ(data[1], 14);
}

TEST(Permute, ChecksInCannsOrder) {
  const Description gaps{.strides{4, 1}};
  EXPECT_TRUE(fails(aclnnPermuteGetWorkspaceSize(nullptr, nullptr, nullptr, nullptr, nullptr),
                    161001, "workspaceSize"));
  EXPECT_TRUE(
      fails(REAXIS_CALL(aclnnPermute, Tensor({2}, nullptr, {ACL_STRING}), Ints({0}), nullptr),
            161001, "out is null"));
  EXPECT_TRUE(fails(permute({{0, 2}}, {1, 1}, {{2, 2}}), 161002, "repeated"));
  EXPECT_TRUE(fails(permute({{2, 2}}, {1, -1}, {{2, 2}}), 161002, "repeated"));
  EXPECT_TRUE(fails(permute({{0, 2}}, {1, 0}, {{2, 2}}), 561103, "self is empty"));
  EXPECT_EQ(permute({{0, 2}}, {1, 0}, {{7, 0}}), 0);
  EXPECT_TRUE(fails(permute({{2, 3}}, {1, 0}, {{3, 0}}), 161002, "out has shape [3, 0]"));
  EXPECT_TRUE(fails(permute({{2, 3}, nullptr, gaps}, {1, 0}, {{9, 9}}), 561103, "elements 0 to 6"));
  EXPECT_TRUE(fails(permute({{2, 3}, nullptr, {.offset = 1}}, {1, 0}, {{9, 9}}), 161002, "shape"));
  const Description nchw{.format = ACL_FORMAT_NCHW};
  EXPECT_TRUE(fails(permute({{2, 3}, nullptr, nchw}, {1, 0}, {{9, 9}}), 161002, "shape"));
  EXPECT_TRUE(fails(permute({{2, 3}, nullptr, nchw}, {1, 0}, {{3, 2}}), 561103, "format"));
}

TEST(Permute, RefusesViewsThatLeaveTheirMemory) {
  const auto from = [](const Tensor& self) { return permute(self, {1, 0}, {{3, 2}}); };
  const auto into = [](const Tensor& out) { return permute({{3, 2}}, {1, 0}, out); };
  const Block block(23);
  for (const auto& attempt : {+from, +into}) {
    EXPECT_TRUE(fails(attempt({{2, 3}, nullptr, {.offset = 1}}), 561103, "outside its storage"));
    EXPECT_TRUE(fails(attempt({{2, 3}, nullptr, {.strides{-3, 1}}}), 561103, "elements -3 to 2"));
    EXPECT_TRUE(fails(attempt({{2, 3}, nullptr, {.strides{1, kHuge}}}), 561103, "overflow"));
    EXPECT_TRUE(fails(attempt({{2, 3}, block.get()}), 561103, "aclrtMalloc block of 23 bytes"));
    EXPECT_TRUE(fails(attempt({{2, -3}}), 161002, "negative"));
  }
  EXPECT_TRUE(fails(into({{2, 3}, nullptr, {.strides{0, 1}}}), 161002, "out overlaps itself"));
  EXPECT_TRUE(fails(from({{kHuge, kHuge}}), 161002, "overflow"));
}

TEST(ChannelShuffle, HonoursViews) {
  Values in = counting(12);
  Values out(12);
  const Tensor channels_last({1, 6, 2}, in.data(), {.strides{12, 1, 6}});
  const Tensor backwards({1, 6, 2}, out.data(), {.strides{12, -2, 1}, .offset = 10});
  ASSERT_EQ(REAXIS_CALL(aclnnChannelShuffle, channels_last, 2, backwards), 0);
  EXPECT_EQ(out, (Values{5, 11, 2, 8, 4, 10, 1, 7, 3, 9, 0, 6}));
  const Tensor wide({1, 6, 2}, nullptr, {ACL_UINT32});
  EXPECT_TRUE(fails(REAXIS_CALL(aclnnChannelShuffle, wide, 2, wide), 161002, "ACL_UINT32"));
  EXPECT_TRUE(fails(REAXIS_CALL(aclnnChannelShuffle, backwards, 0, backwards), 161002, "groups"));
}

TEST(InplaceCopy, BroadcastsIntoAView) {
  Values in{7, 8};
  Values out(8, -1);
  const Tensor self({1, 2, 3}, out.data(), {.strides{0, 4, 1}, .offset = 1, .storage = Shape{8}});
  ASSERT_EQ(REAXIS_CALL(aclnnInplaceCopy, self, Tensor({2, 1}, in.data())), 0);
  EXPECT_EQ(out, (Values{-1, 7, 7, 7, -1, 8, 8, 8}));
  EXPECT_TRUE(fails(REAXIS_CALL(aclnnInplaceCopy, self, Tensor({2})), 161002, "broadcast"));
  EXPECT_TRUE(
      fails(REAXIS_CALL(aclnnInplaceCopy, self, Tensor({1, 1, 2, 3})), 161002, "broadcast"));
  EXPECT_TRUE(fails(REAXIS_CALL(aclnnInplaceCopy, self, Tensor({3}, nullptr, {ACL_HIFLOAT8})),
                    161002, "can be moved, but not cast"));
  EXPECT_TRUE(fails(REAXIS_CALL(aclnnInplaceCopy, self, nullptr), 161001, "src"));
  const Tensor empty({0, 3}, nullptr, {ACL_FLOAT8_E8M0});
  EXPECT_EQ(REAXIS_CALL(aclnnInplaceCopy, empty, empty), 0);
}

TEST(ConfusionTranspose, ReshapesDenseAndStridedViews) {
  for (const int64_t step : {1, 2}) {
    Values in(6 * step);
    for (int i = 0; i < 6; ++i) in[i * step] = i;
    const Tensor x({2, 3}, in.data(), {.strides{3 * step, step}, .storage = Shape{6 * step}});
    for (const bool first : {true, false}) {
      Values out(6 * step);
      const Tensor y({2, 3}, out.data(), {.strides{3 * step, step}, .storage = Shape{6 * step}});
      const Ints shape(first ? Shape{2, 3} : Shape{3, 2});
      ASSERT_EQ(REAXIS_CALL(aclnnConfusionTranspose, x, Ints({1, 0}), shape, first, y), 0);
      const Values expected = first ? Values{0, 3, 1, 4, 2, 5} : Values{0, 2, 4, 1, 3, 5};
      for (int i = 0; i < 6; ++i) EXPECT_EQ(out[i * step], expected[i]);
    }
  }
  const Tensor x({2, 3});
  const Ints perm({1, 0});
  EXPECT_TRUE(
      fails(REAXIS_CALL(aclnnConfusionTranspose, x, perm, Ints({7}), true, x), 161002, "[7]"));
  EXPECT_TRUE(
      fails(REAXIS_CALL(aclnnConfusionTranspose, x, perm, Ints({6}), true, x), 161002, "out"));
  EXPECT_TRUE(
      fails(REAXIS_CALL(aclnnConfusionTranspose, x, perm, nullptr, true, x), 161001, "shape"));
  EXPECT_EQ(REAXIS_CALL(aclnnConfusionTranspose, Tensor({0, 3}), perm, perm, true, x), 0);
}

struct Sized {
  aclnnStatus status = 0;
  Shape shape{};
  int format = -1;
};

Sized size_cast(const aclTensor* src, int format, int additional = -1) {
  Sized sized;
  int64_t* shape = nullptr;
  uint64_t rank = 0;
  sized.status = aclnnNpuFormatCastCalculateSizeAndFormat(src, format, additional, &shape, &rank,
                                                          &sized.format);
  sized.shape.assign(shape, shape + rank);
  delete[] shape;
  return sized;
}

TEST(NpuFormatCast, GivesWhatCannsExamplePrints) {
  Values in(64 * 128);
  for (int i = 0; i < 64 * 128; ++i) in[i] = (i + 1) % 128;
  const Tensor src({64, 128}, in.data());
  const Sized sized = size_cast(src, ACL_FORMAT_FRACTAL_NZ, ACL_FLOAT16);
  ASSERT_EQ(sized.shape, (Shape{8, 4, 16, 16}));
  ASSERT_EQ(sized.format, ACL_FORMAT_FRACTAL_NZ);
  for (const int format : {29, 50}) {
    Values out(in.size(), -1);
    const Tensor dst({64, 128}, out.data(), {.format = format, .storage = sized.shape});
    ASSERT_EQ(REAXIS_CALL(aclnnNpuFormatCast, src, dst), 0);
    for (int i = 0; i < 64 * 128; ++i) ASSERT_EQ(out[i], (i / 1024 * 16 + i % 16 + 1) % 128);
  }
}

TEST(NpuFormatCast, ConvertsEveryPairBothWays) {
  struct Case {
    int plain, blocked;
    Shape shape, storage;
    int64_t last;  // where the last element goes; N = 17, C = 9, D = 2, H = 3, W = 5
  };
  for (const Case& c : std::vector<Case>{{2, 29, {2, 17, 9}, {2, 2, 2, 16, 8}, 896},
                                         {2, 51, {17, 9}, {1, 2, 16, 32}, 520},
                                         {0, 3, {17, 9, 3, 5}, {17, 2, 3, 5, 8}, 4072},
                                         {1, 3, {17, 3, 5, 9}, {17, 2, 3, 5, 8}, 4072},
                                         {0, 4, {17, 9, 3, 5}, {30, 2, 16, 8}, 7552},
                                         {16, 4, {3, 5, 9, 17}, {30, 2, 16, 8}, 7552},
                                         {30, 32, {17, 9, 2, 3, 5}, {17, 2, 2, 3, 5, 8}, 8152},
                                         {27, 32, {17, 2, 3, 5, 9}, {17, 2, 2, 3, 5, 8}, 8152},
                                         {30, 33, {17, 9, 2, 3, 5}, {60, 2, 16, 8}, 15232},
                                         {31, 33, {2, 3, 5, 9, 17}, {60, 2, 16, 8}, 15232}}) {
    SCOPED_TRACE(testing::Message() << c.plain << " to " << c.blocked);
    Values in = counting(count_of(c.shape), 1);
    Values blocks(count_of(c.storage), -1);
    Values back(in.size());
    const Tensor src(c.shape, in.data(), {.format = c.plain});
    const Tensor blocked(c.shape, blocks.data(), {.format = c.blocked, .storage = c.storage});
    EXPECT_EQ(size_cast(src, c.blocked).shape, c.storage);
    EXPECT_EQ(size_cast(blocked, c.plain).shape, c.shape);
    ASSERT_EQ(REAXIS_CALL(aclnnNpuFormatCast, src, blocked), 0);
    EXPECT_EQ(blocks[c.last], in.back());
    EXPECT_EQ(std::count(blocks.begin(), blocks.end(), 0), std::ssize(blocks) - std::ssize(in));
    const Tensor plain(c.shape, back.data(), {.format = c.plain});
    ASSERT_EQ(REAXIS_CALL(aclnnNpuFormatCast, blocked, plain), 0);
    EXPECT_EQ(back, in);
  }
}

TEST(NpuFormatCast, TakesWhatOnlyThe950Has) {
  std::vector<uint8_t> in{0x21, 0x43, 0x65};
  std::vector<uint8_t> out(128, 0xff);
  const Tensor nibbles({2, 3}, in.data(), {ACL_FLOAT4_E2M1});
  EXPECT_EQ(size_cast(nibbles, 29).shape, (Shape{1, 1, 16, 64}));
  EXPECT_EQ(size_cast(nibbles, 29, ACL_FLOAT8_E4M3FN).format, 51);
  const Sized sized = size_cast(nibbles, 29, ACL_BF16);
  ASSERT_EQ(sized.format, 50);
  const Tensor dst({2, 3}, out.data(),
                   {.type = ACL_FLOAT4_E2M1, .format = 50, .storage = sized.shape});
  ASSERT_EQ(REAXIS_CALL(aclnnNpuFormatCast, nibbles, dst), 0);
  std::vector<uint8_t> expected{0x21, 0x03, 0, 0, 0, 0, 0, 0, 0x54, 0x06};
  expected.resize(128);
  EXPECT_EQ(out, expected);

  Values words = counting(64);
  Values rows(6);
  const Tensor packed({2, 3}, words.data(), {.format = 52, .storage = Shape{2, 1, 16, 2}});
  ASSERT_EQ(REAXIS_CALL(aclnnNpuFormatCast, packed, Tensor({2, 3}, rows.data())), 0);
  EXPECT_EQ(rows, (Values{0, 1, 32, 2, 3, 34}));
}

TEST(NpuFormatCast, RefusesWithThe910BsCodes) {
  const Tensor matrix({20, 20});
  EXPECT_TRUE(fails(size_cast(nullptr, 29).status, 161002, "null"));
  EXPECT_TRUE(fails(size_cast(Tensor({2, 2}, nullptr, {ACL_INT64}), 29).status, 161002, "INT64"));
  EXPECT_TRUE(fails(size_cast(matrix, 29, 99).status, 161002, "additionalDtype"));
  EXPECT_TRUE(fails(size_cast(Tensor({0, 2}), 29).status, 361001, "empty"));
  for (const int format : {2, 3, 52, 54}) {
    EXPECT_TRUE(fails(size_cast(matrix, format).status, 361001, "no conversion"));
  }
  EXPECT_TRUE(fails(size_cast(Tensor({2, 2}, nullptr, {.format = 3}), 0).status, 361001, "rank"));
  EXPECT_EQ(size_cast(Tensor({2, 3, 4}, nullptr, {.format = ACL_FORMAT_NCL}), 29).status, 0);

  const auto cast = [](const Tensor& src, const Description& dst) {
    return REAXIS_CALL(aclnnNpuFormatCast, src, Tensor({20, 20}, nullptr, dst));
  };
  const Shape storage{3, 2, 16, 8};
  const Description nz{.format = 29, .storage = storage};
  EXPECT_TRUE(fails(REAXIS_CALL(aclnnNpuFormatCast, matrix, nullptr), 561103, "dstTensor"));
  EXPECT_TRUE(fails(cast(matrix, {}), 161002, "no conversion"));
  EXPECT_TRUE(fails(cast({{20, 20}, nullptr, {.strides{1, 20}}}, nz), 161002, "not contiguous"));
  EXPECT_TRUE(fails(cast({{33, 20}}, nz), 161002, "[3, 3, 16, 8]"));
  EXPECT_TRUE(fails(cast(matrix, {.format = 50, .storage = storage}), 161002, "[2, 2, 16, 16]"));
  EXPECT_TRUE(
      fails(cast(matrix, {.offset = 1, .format = 29, .storage = storage}), 561103, "offset"));
}

TEST(TransMatmulWeight, CountsPaddedElements) {
  uint64_t size = 0;
  EXPECT_EQ(aclnnCalculateMatmulWeightSize(Ints({3, 17, 33}), &size), 0);
  EXPECT_EQ(size, 3U * 32 * 48);
  EXPECT_EQ(aclnnCalculateMatmulWeightSizeV2(Ints({17, 33}), ACL_BF16, &size), 0);
  EXPECT_EQ(size, 32U * 48);
  EXPECT_EQ(aclnnCalculateMatmulWeightSizeV2(Ints({17, 33}), ACL_FLOAT, &size), 0);
  EXPECT_EQ(size, 32U * 64);
  EXPECT_EQ(aclnnCalculateMatmulWeightSize(Ints({0, 5}), &size), 0);
  EXPECT_EQ(size, 0U);
  EXPECT_TRUE(fails(aclnnCalculateMatmulWeightSizeV2(Ints({0, 5}), ACL_INT8, &size), 161002, "0"));
  EXPECT_TRUE(fails(aclnnCalculateMatmulWeightSize(Ints({5}), &size), 161002, "rank 1"));
  EXPECT_TRUE(fails(aclnnCalculateMatmulWeightSize(Ints({kHuge, 1}), &size), 161002, "overflow"));
  EXPECT_TRUE(fails(aclnnCalculateMatmulWeightSize(nullptr, &size), 161001, "null"));
}

TEST(TransMatmulWeight, ConvertsInPlaceAndChangesTheDescriptor) {
  const Block block(32 * 32 * 2);
  auto* data = static_cast<uint16_t*>(block.get());
  std::iota(data, data + 32 * 32, 1);
  const Tensor weight({17, 20}, data, {ACL_FLOAT16});
  ASSERT_EQ(REAXIS_CALL(aclnnTransMatmulWeight, weight), 0);
  for (int m = 0; m < 32; ++m) {
    for (int k = 0; k < 32; ++k) {
      ASSERT_EQ(data[(k / 16 * 32 + m) * 16 + k % 16], m < 17 && k < 20 ? m * 20 + k + 1 : 0);
    }
  }
  EXPECT_TRUE(fails(REAXIS_CALL(aclnnTransMatmulWeight, weight), 161002, "format 29"));
  std::vector<uint16_t> back(17 * 20);
  ASSERT_EQ(REAXIS_CALL(aclnnNpuFormatCast, weight, Tensor({17, 20}, back.data(), {ACL_FLOAT16})),
            0);
  EXPECT_EQ(back, counting<uint16_t>(17 * 20, 1));
}

TEST(TransMatmulWeight, LeavesWhatItRefusesOrNeedNotTouch) {
  const Block unpadded(17 * 20);
  const Tensor cramped({17, 20}, unpadded.get(), {ACL_INT8});
  const Tensor empty({0, 20}, nullptr, {ACL_INT8});
  EXPECT_TRUE(fails(REAXIS_CALL(aclnnTransMatmulWeight, cramped), 561103, "bytes 0 to 1023"));
  EXPECT_EQ(REAXIS_CALL(aclnnTransMatmulWeight, empty), 0);
  for (const Tensor* tensor : {&cramped, &empty}) {
    aclFormat format{};
    aclGetFormat(*tensor, &format);
    EXPECT_EQ(format, ACL_FORMAT_ND);
  }
  EXPECT_TRUE(fails(REAXIS_CALL(aclnnTransMatmulWeight, Tensor({2, 2})), 161002, "ACL_INT32"));
  EXPECT_TRUE(fails(REAXIS_CALL(aclnnTransMatmulWeight, nullptr), 161001, "null"));
}

}  // namespace
}  // namespace reaxis::test
