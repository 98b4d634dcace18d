// The kernels of put and get.
#include <random>

#include "kernels/entry_points.h"
#include "reaxis/permute.hpp"
#include "support.hpp"
#include "support/random_problems.hpp"

namespace reaxis::test {
namespace {

using reaxis_kernels::TransferTilingData;
using Storage = std::vector<uint8_t>;

ascend::Profile transfer(decltype(reaxis_put_kernel)* kernel, Storage src, Storage& dst,
                         TransferTilingData data, Index cores,
                         const ascend::LaunchOptions& options = {}) {
  return ascend::launch(
      "ascend910b", cores,
      {{src.data(), src.size()}, {dst.data(), dst.size()}, {&data, sizeof data}},
      [&] { kernel(src.data(), dst.data(), reinterpret_cast<uint8_t*>(&data)); }, options);
}

TEST(Transfer, StridedViewsArriveAndTheirGapsStay) {
  RandomProblems random(4);
  for (int round = 0; round < 200; ++round) {
    TransferTilingData data{};
    data.element_bytes = random.pick({1, 2, 4, 8});
    data.tile_rows = random.between(1, random.one_in(3) ? 200 : 8);
    data.tile_columns = random.between(1, 70);
    data.tiles = random.between(1, 2);
    Dims shape;
    for (const Index most : {2, 3, 2, 9, 60}) shape.push_back(random.between(1, most));
    std::copy(shape.begin(), shape.end(), data.shape);
    const auto spaced = [&](int64_t* strides) {
      TensorDesc tensor(shape, DType::opaque(data.element_bytes));
      for (int axis = 3; axis >= 0; --axis) {
        strides[axis] =
            shape[axis + 1] * (axis == 3 ? 1 : strides[axis + 1]) + random.pick({0, 0, 5});
        tensor.strides[axis] = strides[axis] * data.element_bytes;
      }
      return tensor;
    };
    const TensorDesc from = spaced(data.src_strides);
    const TensorDesc to = spaced(data.dst_strides);
    Storage src(shape[0] * from.strides[0]);
    std::generate(src.begin(), src.end(), std::minstd_rand());
    Storage dst(shape[0] * to.strides[0], 7);
    Storage expected = dst;
    permute({src.data(), from}, {expected.data(), to}, {0, 1, 2, 3, 4});
    const auto kernel = random.one_in(2) ? reaxis_put_kernel : reaxis_get_kernel;
    ASSERT_EQ(texts_of(transfer(kernel, src, dst, data, random.between(1, 5))), "");
    ASSERT_TRUE(dst == expected) << to_string(shape);
  }
}

TEST(Transfer, OnlyPingPongOverlapsAndEveryWaitIsNeeded) {
  for (const Index tiles : {1, 2}) {
    const TransferTilingData data{
        {1, 1, 2, 6, 50}, {0, 0, 300, 50}, {0, 0, 300, 50}, 1, 4, 32, tiles};
    Storage dst(600);
    const ascend::Profile profile = transfer(reaxis_put_kernel, dst, dst, data, 1);
    EXPECT_EQ(profile.loads, 8);
    EXPECT_EQ(profile.overlapped_loads, tiles == 2 ? 7 : 0);
    ASSERT_EQ(profile.waits.size(), 2U);
    for (const ascend::SourceLine wait : profile.waits) {
      EXPECT_TRUE(finds(transfer(reaxis_put_kernel, dst, dst, data, 1, {.dropped_wait = wait}),
                        "unordered", ""));
    }
  }
}

TEST(Transfer, PutAddsRowsIntoOne) {
  using namespace reaxis_kernels;
  const auto stored = [](float value, Index count, DType dtype) {
    Storage bytes(count * dtype.width());
    permute(ConstView(&value, {count}, {0}), View(bytes.data(), {count}, dtype), {0});
    return bytes;
  };
  for (const auto& [key, dtype] : {std::pair{kAddInt8, kInt8},
                                   {kAddInt16, kInt16},
                                   {kAddInt32, kInt32},
                                   {kAddHalf, kFloat16},
                                   {kAddBFloat16, kBFloat16},
                                   {kAddFloat, kFloat32}}) {
    const TransferTilingData data{
        {1, 1, 1, 20, 9}, {0, 0, 0, 9}, {0, 0, 0, 0}, dtype.width(), 3, 9, 2};
    Storage sums = stored(-2, 9, dtype);
    EXPECT_EQ(texts_of(transfer(reaxis_put_kernel, stored(7, 180, dtype), sums, data, 3, {key})),
              "");
    EXPECT_EQ(sums, stored(dtype == kInt8 ? 138 - 256 : 138, 9, dtype)) << to_string(dtype);
  }
}

}  // namespace
}  // namespace reaxis::test
