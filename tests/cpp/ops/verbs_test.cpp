// Python's property tests compare the verbs with NumPy's. These are for what only C++ has.
#include "reaxis/verbs.hpp"

#include <gtest/gtest.h>

#include "reaxis/arrays.hpp"
#include "reaxis/permute.hpp"
#include "reaxis/tensor.hpp"

namespace reaxis {
namespace {

using Ints = std::vector<int>;

Ints values_in(const Tensor& tensor) {
  return {tensor.elements<int>().begin(), tensor.elements<int>().end()};
}

class Verbs : public testing::Test {
 protected:
  const Ints six{1, 2, 3, 4, 5, 6};
  const ConstView x = view(six, {2, 3});
};

TEST_F(Verbs, MoveAsNumPysDo) {
  Tensor y({2, 3}, kInt32);
  flip(x, y);
  EXPECT_EQ(values_in(y), (Ints{6, 5, 4, 3, 2, 1}));
  flip(y, y, {0});
  EXPECT_EQ(values_in(y), (Ints{3, 2, 1, 6, 5, 4}));
  roll(x, y, 2);
  EXPECT_EQ(values_in(y), (Ints{5, 6, 1, 2, 3, 4}));
  roll(x, y, {-1}, {1});
  EXPECT_EQ(values_in(y), (Ints{2, 3, 1, 5, 6, 4}));

  const std::array parts{x, ConstView(y)};
  Tensor joined({2, 6}, kInt32);
  concatenate(parts, joined, -1);
  EXPECT_EQ(values_in(joined), (Ints{1, 2, 3, 2, 3, 1, 4, 5, 6, 5, 6, 4}));
  Tensor stacked({2, 3, 2}, kInt32);
  stack(parts, stacked, 2);
  EXPECT_EQ(values_in(stacked), (Ints{1, 2, 2, 3, 3, 1, 4, 5, 5, 6, 6, 4}));
  pad(x, joined, {0, 1}, {0, 2}, PadMode::reflect);
  EXPECT_EQ(values_in(joined), (Ints{2, 1, 2, 3, 2, 1, 5, 4, 5, 6, 5, 4}));
  pad(x, joined, {0, -1}, {0, 4}, 9.0);
  EXPECT_EQ(values_in(joined), (Ints{2, 3, 9, 9, 9, 9, 5, 6, 9, 9, 9, 9}));
  EXPECT_THROW(pad(x, y, {1}, {1}), Error);
  EXPECT_THROW(flip(x, y, {2}), AxisOutOfRange);
}

TEST_F(Verbs, ChainAndInvert) {
  const Operation framed =
      Operation::border({0, 1}, {1, 0}).then(Operation::roll({1})).then(Operation::flip({1}));
  const Tensor y = apply(framed, x);
  EXPECT_EQ(y.shape(), (Dims{3, 4}));
  EXPECT_EQ(values_in(y), (Ints{2, 1, 0, 0, 5, 4, 0, 3, 0, 0, 0, 6}));
  EXPECT_EQ(values_in(apply(framed.inverse(x, kInt32), y)), six);
  const Operation wrapped = Operation::border({0, 4}, {0, 0}, PadMode::wrap);
  EXPECT_EQ(values_in(apply(wrapped.then(Operation::slice(0, 1, 1)), x)),
            (Ints{6, 4, 5, 6, 4, 5, 6}));
  EXPECT_THROW((void)wrapped.inverse(x, kInt32), Error);
}

TEST_F(Verbs, ATensorHasTheTypeOfTheCast) {
  const Tensor y = apply(Operation::permutation().then(Operation::cast(kFloat32)), x);
  EXPECT_EQ(y.elements<float>()[1], 4.0F);
  EXPECT_THROW((void)y.elements<int>(), Error);
  static_assert(!std::is_convertible_v<Tensor, ConstView>);
  static_assert(!std::is_convertible_v<const Tensor&, View>);
}

TEST_F(Verbs, APointerCanBeColumnMajor) {
  Ints columns(6);
  copy(x, view(columns.data(), {2, 3}, StorageOrder::column_major));
  EXPECT_EQ(columns, (Ints{1, 4, 2, 5, 3, 6}));
}

TEST_F(Verbs, APlanChecksViews) {
  Tensor y({3, 2}, kInt32);
  const View dst = y;
  for (const Plan& made :
       {plan(x, dst, {1, 0}), plan({2, 3}, {1, 0}, kInt32), plan_rearrange(x, dst, "a b -> b a"),
        Operation::permutation().plan(x, dst)}) {
    std::ranges::fill(y.elements<int>(), 0);
    made(x, y);
    EXPECT_EQ(values_in(y), (Ints{1, 4, 2, 5, 3, 6}));
    EXPECT_THROW(made(view(six, {3, 2}), y), Error);
    EXPECT_THROW(made(view(six, {2, 3}, StorageOrder::column_major), y), Error);
    EXPECT_THROW(made(x, View(dst.data, dst.shape, kFloat32)), Error);
  }
  EXPECT_THROW(Plan(lower_permute(x, dst, {1, 0}))(x, y), Error);
}

}  // namespace
}  // namespace reaxis
