#include <gtest/gtest.h>

#include <Eigen/Core>
#include <numeric>
#include <unsupported/Eigen/CXX11/Tensor>

#include "reaxis/permute.hpp"
#include "viewable.hpp"

namespace reaxis::test {
namespace {

using Eigen::MatrixXf;
using ByRows = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

static_assert(Writable<MatrixXf&> && !Writable<const MatrixXf&>);
static_assert(Writable<Eigen::Block<MatrixXf>> && !Writable<Eigen::Block<const MatrixXf>>);
static_assert(!Writable<Eigen::Map<const MatrixXf>> && !Writable<Eigen::Ref<const MatrixXf>>);
static_assert(!Writable<Eigen::TensorMap<const Eigen::Tensor<float, 2>>>);
static_assert(!Viewable<decltype(MatrixXf() + MatrixXf())>);
static_assert(!Viewable<decltype((-MatrixXf()).transpose())>);
static_assert(!Viewable<decltype(MatrixXf().reverse())>);
static_assert(!ViewableAsTemporary<MatrixXf> && !ViewableAsTemporary<Eigen::Array33f>);
static_assert(!ViewableAsTemporary<Eigen::Ref<const MatrixXf>>, "it may hold a copy");
static_assert(!ViewableAsTemporary<Eigen::Tensor<float, 2>>);
static_assert(!ViewableAsTemporary<Eigen::TensorFixedSize<float, Eigen::Sizes<2>>>);
static_assert(Writable<Eigen::Map<MatrixXf>> && Writable<Eigen::Ref<MatrixXf>>);
static_assert(Writable<Eigen::Transpose<MatrixXf>> && Writable<Eigen::Diagonal<MatrixXf>>);
static_assert(Writable<Eigen::ArrayWrapper<MatrixXf>> && Writable<Eigen::Matrix3f::RowXpr>);
static_assert(ViewableAsTemporary<Eigen::Block<const Eigen::Ref<const MatrixXf>>>);

template <class Array>
Array numbered(Array array) {
  std::iota(array.data(), array.data() + array.size(), 0.0F);
  return array;
}

template <class Matrix>
bool is_transposed_right(Matrix&& matrix) {
  MatrixXf result(matrix.cols(), matrix.rows());
  permute(view(matrix), view(result), {1, 0});
  for (Index i = 0; i < matrix.rows(); ++i) {
    for (Index j = 0; j < matrix.cols(); ++j) {
      if (result(j, i) != matrix(i, j)) return false;
    }
  }
  return true;
}

TEST(Eigen, MatricesBlocksAndMapsAreRead) {
  MatrixXf m = numbered(MatrixXf(7, 9));
  const ByRows rows = numbered(ByRows(7, 9));
  EXPECT_TRUE(is_transposed_right(m));
  EXPECT_TRUE(is_transposed_right(rows));
  EXPECT_TRUE(is_transposed_right(m.block(1, 2, 4, 5)));
  EXPECT_TRUE(is_transposed_right(rows.block(1, 2, 4, 5)));
  EXPECT_TRUE(is_transposed_right(m.row(3)));
  EXPECT_TRUE(is_transposed_right(rows.col(3)));
  EXPECT_TRUE(is_transposed_right(m.transpose()));
  EXPECT_TRUE(is_transposed_right(m.diagonal(1)));
  EXPECT_TRUE(is_transposed_right(m.array()));
  EXPECT_TRUE(is_transposed_right(Eigen::Ref<const MatrixXf>(m.topRows(2))));
  using Strides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
  EXPECT_TRUE(is_transposed_right(Eigen::Map<ByRows, 0, Strides>(m.data(), 3, 4, Strides(11, 2))));
  EXPECT_TRUE(is_transposed_right(MatrixXf(0, 3)));
}

TEST(Eigen, ABlockIsWrittenAndNothingAroundIt) {
  const ByRows source = numbered(ByRows(3, 2));
  MatrixXf result = numbered(MatrixXf(4, 5));
  permute(view(source), view(result.block(1, 1, 2, 3)), {1, 0});
  EXPECT_EQ(
      std::vector(result.data(), result.data() + 20),
      (std::vector<float>{0, 1, 2, 3, 4, 0, 1, 7, 8, 2, 3, 11, 12, 4, 5, 15, 16, 17, 18, 19}));
}

TEST(Eigen, TensorsAndTheirMapsKeepTheirOrder) {
  const auto source = numbered(Eigen::Tensor<float, 3>(2, 3, 4));
  Eigen::TensorFixedSize<float, Eigen::Sizes<4, 2, 3>, Eigen::RowMajor> result;
  permute(view(source), view(result), {2, 0, 1});
  for (int n = 0; n < 24; ++n) {
    const int i = n / 12, j = n / 4 % 3, k = n % 4;
    ASSERT_EQ(result(k, i, j), source(i, j, k));
  }
  using Map = Eigen::TensorMap<Eigen::Tensor<float, 2, Eigen::RowMajor>>;
  EXPECT_EQ(view(Map(result.data(), 4, 6)), TensorDesc({4, 6}, kFloat32));
  const Eigen::Tensor<double, 0> scalar;
  EXPECT_EQ(view(scalar), TensorDesc(Dims(), kFloat64));
}

TEST(Eigen, ItsHalfTypesAreCast) {
  const Eigen::Vector2f values(0.1F, -3000.7F);
  Eigen::Matrix<Eigen::half, 1, 2> halves;
  Eigen::Matrix<Eigen::bfloat16, 1, 2> brains;
  permute(view(values), view(halves), {1, 0});
  permute(view(values), view(brains), {1, 0});
  for (int i = 0; i < 2; ++i) {
    EXPECT_EQ(float(halves[i]), float(Eigen::half(values[i])));
    EXPECT_EQ(float(brains[i]), float(Eigen::bfloat16(values[i])));
  }
}

TEST(Eigen, ItsHalfTypesNeverExchangeBits) {
  const Eigen::half half(1.5F);
  Eigen::bfloat16 brain(0.0F);
  permute(&half, &brain, {1}, {0});
  EXPECT_EQ(float(brain), 1.5F);
  brain = Eigen::bfloat16(0.0F);
  permute(ConstView(&half, {1}), View(&brain, {1}), {0});
  EXPECT_EQ(float(brain), 1.5F);
  EXPECT_THROW(plan({1}, {0}, kFloat16)(&half, &brain), Error);
}

}  // namespace
}  // namespace reaxis::test
