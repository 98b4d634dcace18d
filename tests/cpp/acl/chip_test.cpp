// aclnnPermute as on a chip: from the choice of operator to its kernel.
#include <algorithm>

#include "aclnnop/aclnn_permute.h"
#include "support.hpp"

namespace reaxis::test {
namespace {

constexpr uint64_t kOperatorWorkspace = 16 << 20;

uint64_t workspace_for(const Tensor& x, const Shape& order, const Tensor& y) {
  uint64_t bytes = 1;
  aclOpExecutor* executor = nullptr;
  EXPECT_EQ(aclnnPermuteGetWorkspaceSize(x, Ints(order), y, &bytes, &executor), 0);
  aclDestroyAclOpExecutor(executor);
  return bytes;
}

TEST(Chip, OnlyAModelledOperatorAsksForAWorkspace) {
  const auto asked = [](const char* chip, aclDataType type, int64_t height) {
    const OnChip named(chip);
    return workspace_for(Tensor({2, height, 5}, nullptr, {type}), {0, 2, 1},
                         Tensor({2, 5, height}, nullptr, {type}));
  };
  EXPECT_EQ(asked("ascend910b", ACL_FLOAT, 3), kOperatorWorkspace);
  EXPECT_EQ(asked("Ascend950PR_9599", ACL_INT8, 300), kOperatorWorkspace);
  EXPECT_EQ(asked("ascend910b", ACL_FLOAT, 300), 0U);
  EXPECT_EQ(asked("ascend910b", ACL_INT32, 3), 0U);
  EXPECT_EQ(asked("ascend950", ACL_COMPLEX128, 3), 0U);
  EXPECT_EQ(asked("kirinx90", ACL_FLOAT, 3), 0U);
  EXPECT_EQ(asked("", ACL_FLOAT, 3), 0U);
}

TEST(Chip, ViewsGoThroughTheWorkspace) {
  for (const char* chip : {"ascend910b", "ascend950"}) {
    const OnChip named(chip);
    std::vector<float> in(25);
    std::iota(in.begin(), in.end(), 0.0F);
    std::vector<float> out(25, -1);
    const Description spaced{ACL_FLOAT, {12, 6, 2}, 1, ACL_FORMAT_ND, Shape{25}};
    const Tensor x({2, 2, 3}, in.data(), spaced);
    const Tensor y({2, 3, 2}, out.data(), {ACL_FLOAT, {12, 4, 2}, 0, ACL_FORMAT_ND, Shape{25}});
    EXPECT_EQ(workspace_for(x, {0, 2, 1}, y), kOperatorWorkspace + 24 * sizeof(float));
    ASSERT_EQ(REAXIS_CALL(aclnnPermute, x, Ints({0, 2, 1}), y), 0);
    EXPECT_EQ(out, (std::vector<float>{1,  -1, 7,  -1, 3,  -1, 9,  -1, 5,  -1, 11, -1, 13,
                                       -1, 19, -1, 15, -1, 21, -1, 17, -1, 23, -1, -1}));

    const Tensor square({2, 2, 2}, in.data(), {ACL_FLOAT, {}, 3, ACL_FORMAT_ND, Shape{25}});
    ASSERT_EQ(REAXIS_CALL(aclnnPermute, square, Ints({0, 2, 1}), square), 0);
    EXPECT_EQ(std::vector(in.begin() + 2, in.begin() + 12),
              (std::vector<float>{2, 3, 5, 4, 6, 7, 9, 8, 10, 11}));
  }
}

TEST(Chip, ASmallWorkspaceIsRefused) {
  const OnChip named("ascend950");
  std::vector<int32_t> data(8);
  const Tensor x({2, 2}, data.data());
  const Tensor y({2, 2}, &data[4]);
  const Block small(64);
  const auto second_phase = [&](uint64_t claimed) {
    uint64_t bytes = 0;
    aclOpExecutor* executor = nullptr;
    EXPECT_EQ(aclnnPermuteGetWorkspaceSize(x, Ints({1, 0}), y, &bytes, &executor), 0);
    return aclnnPermute(small.get(), claimed, executor, nullptr);
  };
  EXPECT_TRUE(fails(second_phase(64), 161002, "asked for 16777216"));
  EXPECT_TRUE(fails(second_phase(kOperatorWorkspace), 561103, "workspace"));
}

TEST(Chip, FailuresNameTheirCause) {
  const Tensor x({10960, 408}, nullptr, {ACL_FLOAT16});
  const Tensor y({408, 10960}, nullptr, {ACL_FLOAT16});
  const auto status_on = [&](const char* chip) {
    const OnChip named(chip);
    return REAXIS_CALL(aclnnPermute, x, Ints({1, 0}), y);
  };
  EXPECT_TRUE(fails(status_on("ascend950"), 561002, "does not fit"));
  EXPECT_TRUE(fails(status_on("h100"), 361001, "REAXIS_ACL_CHIP names an unknown chip"));
}

}  // namespace
}  // namespace reaxis::test
