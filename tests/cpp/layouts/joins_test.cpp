// The C++ face of lists, repeats and parts. The Python tests compare them with einops at length.
#include <gtest/gtest.h>

#include <array>
#include <numeric>

#include "reaxis/error.hpp"
#include "reaxis/pack.hpp"
#include "reaxis/rearrange.hpp"

namespace reaxis::test {
namespace {

using Numbers = std::vector<int>;

TEST(Joins, RepeatAndPad) {
  const Numbers x{1, 2, 3};
  Numbers y(6, -1);
  repeat({x.data(), {3}}, {y.data(), {6}}, "a -> (a r)", {{"r", 2}});
  EXPECT_EQ(y, (Numbers{1, 1, 2, 2, 3, 3}));

  const Rearrangement padded({3}, "(a p) -> p a", {{"p", 2}}, {.pad = true});
  rearrange({x.data(), {3}}, {y.data(), padded.result_shape()}, padded);
  EXPECT_EQ(y, (Numbers{1, 3, 2, 0, 3, 3}));
  EXPECT_THROW(static_cast<void>(padded.inverse()), Error);
}

TEST(Joins, StackChecksEveryItemBeforeItWrites) {
  const Numbers a{1, 2, 3};
  const Numbers b{4, 5, 6};
  Numbers y(6, -1);
  const Rearrangement interleave({2, 3}, "n a -> (a n)");
  std::array items{ConstView(a.data(), {3}), ConstView(b.data(), {2})};
  EXPECT_THROW(stack(items, {y.data(), {6}}, interleave), Error);
  items[1] = ConstView(b.data(), {3}, DType::opaque(4));
  EXPECT_THROW(stack(items, {y.data(), {6}}, interleave), Error);
  EXPECT_EQ(y, Numbers(6, -1));
  items[1] = ConstView(b.data(), {3});
  stack(items, {y.data(), {6}}, interleave);
  EXPECT_EQ(y, (Numbers{1, 4, 2, 5, 3, 6}));
}

TEST(Joins, UnpackUndoesPackOnManyThreads) {
  constexpr Index kRows = 30'000;
  Numbers whole(kRows * 7);
  std::iota(whole.begin(), whole.end(), 0);
  const std::vector<Dims> shapes = split_shapes({kRows, 7}, std::array{Dims{}, Dims{-1, 2}}, "r *");
  EXPECT_EQ(shapes, (std::vector<Dims>{{kRows}, {kRows, 3, 2}}));
  EXPECT_EQ(joined_shape(shapes, "r *"), (Dims{kRows, 7}));

  Numbers first(kRows);
  Numbers second(kRows * 6);
  const std::array parts{View(first.data(), shapes[0]), View(second.data(), shapes[1])};
  unpack({whole.data(), {kRows, 7}}, parts, "r *", {.threads = 3});
  EXPECT_EQ(first[2], 14);
  EXPECT_EQ(second[6], 8);

  Numbers again(whole.size());
  pack(std::array<ConstView, 2>{parts[0], parts[1]}, {again.data(), {kRows, 7}}, "r *",
       {.threads = 3});
  EXPECT_EQ(again, whole);
}

}  // namespace
}  // namespace reaxis::test
