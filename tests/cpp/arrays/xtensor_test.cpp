#include <gtest/gtest.h>

#include <numeric>
#include <xtensor/xadapt.hpp>
#include <xtensor/xarray.hpp>
#include <xtensor/xfixed.hpp>
#include <xtensor/xmanipulation.hpp>
#include <xtensor/xtensor.hpp>
#include <xtensor/xview.hpp>

#include "reaxis/permute.hpp"
#include "viewable.hpp"

namespace reaxis::test {
namespace {

using XArray = xt::xarray<float>;

static_assert(Writable<XArray&> && !Writable<const XArray&>);
static_assert(!Writable<decltype(xt::view(std::declval<const XArray&>(), 1))>);
static_assert(!Viewable<decltype(XArray() + XArray())>);
static_assert(!Viewable<decltype(xt::view(std::declval<XArray&>(), xt::keep(0, 1, 3)))>);
static_assert(!ViewableAsTemporary<XArray> && !ViewableAsTemporary<xt::xtensor<float, 2>>);
static_assert(!ViewableAsTemporary<xt::xtensor_fixed<float, xt::xshape<2>>>);
static_assert(!ViewableAsTemporary<decltype(xt::view(XArray(), 1))>);
static_assert(!ViewableAsTemporary<decltype(xt::transpose(XArray()))>);
static_assert(!ViewableAsTemporary<decltype(xt::adapt(std::vector<float>()))>);
static_assert(Writable<decltype(xt::transpose(std::declval<XArray&>()))>);
static_assert(Writable<decltype(xt::view(xt::view(std::declval<XArray&>(), 1), 1))>);
static_assert(Writable<decltype(xt::adapt(std::declval<std::vector<float>&>()))>);
static_assert(
    Writable<decltype(xt::adapt(std::declval<float*>(), 1UL, xt::no_ownership(), std::array{1}))>);

template <class Array>
Array filled(const typename Array::shape_type& shape) {
  Array array(shape);
  std::iota(array.data(), array.data() + array.size(), 0.0F);
  return array;
}

template <class Matrix>
bool is_read_right(Matrix&& matrix) {
  XArray result(XArray::shape_type{matrix.shape()[1], matrix.shape()[0]});
  permute(reaxis::view(matrix), reaxis::view(result), {1, 0});
  for (std::size_t i = 0; i < matrix.shape()[0]; ++i) {
    for (std::size_t j = 0; j < matrix.shape()[1]; ++j) {
      if (result(j, i) != matrix(i, j)) return false;
    }
  }
  return true;
}

TEST(Xtensor, ArraysAreReadInEitherOrder) {
  EXPECT_TRUE(is_read_right(filled<XArray>({3, 5})));
  EXPECT_TRUE(is_read_right(filled<XArray>({1, 5})));
  EXPECT_TRUE(is_read_right(filled<XArray>({0, 5})));
  EXPECT_TRUE(is_read_right(filled<xt::xtensor<float, 2, xt::layout_type::column_major>>({3, 5})));
  EXPECT_TRUE(is_read_right(xt::xtensor_fixed<float, xt::xshape<2, 3>>{{1, 2, 3}, {4, 5, 6}}));
  const std::vector<float> values{1, 2, 3, 4, 5, 6};
  EXPECT_TRUE(is_read_right(xt::adapt(values, std::array<std::size_t, 2>{3, 2})));
}

TEST(Xtensor, ViewsStartAtTheirOffset) {
  auto cube = filled<XArray>({4, 5, 6});
  EXPECT_TRUE(is_read_right(xt::view(cube, xt::range(3, 0, -1), 2, xt::range(1, 6, 2))));
  EXPECT_TRUE(is_read_right(xt::transpose(filled<XArray>({3, 5}))));

  const auto source = filled<XArray>({6, 5});
  permute(reaxis::view(source), reaxis::view(xt::view(cube, 2)), {1, 0});
  EXPECT_EQ(cube(1, 4, 5), 59);
  EXPECT_EQ(cube(2, 1, 3), source(3, 1));
  EXPECT_EQ(cube(3, 0, 0), 90);
}

}  // namespace
}  // namespace reaxis::test
