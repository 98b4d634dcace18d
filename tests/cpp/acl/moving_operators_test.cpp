// The operators that join, cut, pad, repeat and cast. The first case of each has the arguments of
// CANN's own example; the expected values are PyTorch's, or NumPy's for StridedSlice.
#include <algorithm>
#include <cmath>
#include <limits>

#include "aclnnop/aclnn_cast.h"
#include "aclnnop/aclnn_cat.h"
#include "aclnnop/aclnn_circular_pad2d.h"
#include "aclnnop/aclnn_circular_pad3d.h"
#include "aclnnop/aclnn_constant_pad_nd.h"
#include "aclnnop/aclnn_copy.h"
#include "aclnnop/aclnn_expand.h"
#include "aclnnop/aclnn_flatten.h"
#include "aclnnop/aclnn_reflection_pad1d.h"
#include "aclnnop/aclnn_reflection_pad2d.h"
#include "aclnnop/aclnn_reflection_pad3d.h"
#include "aclnnop/aclnn_repeat.h"
#include "aclnnop/aclnn_replication_pad1d.h"
#include "aclnnop/aclnn_replication_pad2d.h"
#include "aclnnop/aclnn_replication_pad3d.h"
#include "aclnnop/aclnn_roll.h"
#include "aclnnop/aclnn_slice.h"
#include "aclnnop/aclnn_slice_v2.h"
#include "aclnnop/aclnn_split_tensor.h"
#include "aclnnop/aclnn_split_with_size.h"
#include "aclnnop/aclnn_stack.h"
#include "aclnnop/aclnn_strided_slice.h"
#include "support.hpp"

namespace reaxis::test {
namespace {

using Floats = std::vector<float>;
constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
constexpr int64_t kLeast = std::numeric_limits<int64_t>::min();

// The tensors of a list are destroyed twice, as in CANN's examples.
struct List : std::unique_ptr<aclTensorList, decltype(&aclDestroyTensorList)> {
  List(const std::vector<const aclTensor*>& tensors)
      : unique_ptr(aclCreateTensorList(tensors.data(), tensors.size()), aclDestroyTensorList) {}
  operator aclTensorList*() const { return get(); }
};

struct Scalar : std::unique_ptr<aclScalar, decltype(&aclDestroyScalar)> {
  template <class T>
  Scalar(T value, aclDataType type) : unique_ptr(aclCreateScalar(&value, type), aclDestroyScalar) {}
  operator aclScalar*() const { return get(); }
};

// Each test runs on dense tensors, and on column-major ones with gaps and an offset.
class Moving : public testing::TestWithParam<bool> {
 protected:
  // Floats that count from `first` in row-major order.
  class Counted {
   public:
    explicit Counted(const Shape& shape, float first = 0)
        : shape_(shape), strides_(shape.size()), storage_(2 * count_of(shape) + 1, kGap) {
      int64_t stride = GetParam() ? 2 : 1;
      for (size_t i = 0; i < shape.size(); ++i) {
        const size_t axis = GetParam() ? i : shape.size() - 1 - i;
        strides_[axis] = stride;
        stride *= shape[axis];
      }
      for (int64_t i = 0; i < count_of(shape); ++i) storage_[place_of(i)] = first++;
      tensor_.emplace(shape, storage_.data(),
                      Description{ACL_FLOAT, strides_, GetParam() ? 1 : 0, ACL_FORMAT_ND,
                                  Shape{std::ssize(storage_)}});
    }
    operator aclTensor*() const { return *tensor_; }

    [[nodiscard]] Floats values() const {
      EXPECT_EQ(std::ranges::count(storage_, kGap), count_of(shape_) + 1);
      Floats all;
      for (int64_t i = 0; i < count_of(shape_); ++i) all.push_back(storage_[place_of(i)]);
      return all;
    }

   private:
    static constexpr float kGap = -1000;

    [[nodiscard]] int64_t place_of(int64_t element) const {
      int64_t place = GetParam() ? 1 : 0;
      for (size_t axis = shape_.size(); axis-- > 0; element /= shape_[axis]) {
        place += element % shape_[axis] * strides_[axis];
      }
      return place;
    }

    Shape shape_;
    Shape strides_;
    Floats storage_;
    std::optional<Tensor> tensor_;
  };

  template <auto First, auto Second, class... Arguments>
  static Floats result(const Shape& shape, const Arguments&... arguments) {
    const Counted out(shape, -500);
    EXPECT_EQ((call<First, Second>(arguments..., out)), 0) << aclGetRecentErrMsg();
    return out.values();
  }
};
INSTANTIATE_TEST_SUITE_P(DenseAndStrided, Moving, testing::Bool());

// The values that an operator gives a result of this shape.
#define RESULT(op, ...) (result<op##GetWorkspaceSize, op>(__VA_ARGS__))
#define EXPECT_REFUSED(words, op, ...) \
  EXPECT_TRUE(fails(REAXIS_CALL(op, __VA_ARGS__), 161002, words))

TEST_P(Moving, Cat) {
  const Counted a({2, 3}, 1);
  EXPECT_EQ(RESULT(aclnnCat, {3, 3}, List({a, Counted({1, 3}, 7)}), 0),
            (Floats{1, 2, 3, 4, 5, 6, 7, 8, 9}));
  const Counted b({2, 1}, 7);
  EXPECT_EQ(
      RESULT(aclnnCat, {2, 4}, List({b, Counted({0}), Counted({2, 0}), Counted({2, 2}), b}), -1),
      (Floats{7, 0, 1, 7, 8, 2, 3, 8}));
  EXPECT_EQ(REAXIS_CALL(aclnnCat, List({}), 0, Counted({0})), 0);
  EXPECT_REFUSED("part 1 has shape [3, 1]", aclnnCat, List({Counted({2, 1}), Counted({3, 1})}), 1,
                 Counted({2, 2}));
  EXPECT_REFUSED("dim is 1", aclnnCat, List({Counted({2})}), 1, Counted({2}));
  EXPECT_REFUSED("the result has shape [2]", aclnnCat, List({Counted({2})}), 0, Counted({3}));
  EXPECT_REFUSED("format", aclnnCat, List({Tensor({2}, nullptr, {.format = 0})}), 0, Tensor({2}));
  EXPECT_TRUE(
      fails(REAXIS_CALL(aclnnCat, List({nullptr}), 0, Tensor({2})), 161001, "tensors[0] is null"));
  EXPECT_TRUE(
      fails(REAXIS_CALL(aclnnCat, List({a}), 0, Tensor({2})), 161001, "has been destroyed"));
}

TEST_P(Moving, Stack) {
  EXPECT_EQ(RESULT(aclnnStack, {2, 2, 3}, List({Counted({2, 3}, 1), Counted({2, 3}, 7)}), 0),
            counting<float>(12, 1));
  EXPECT_EQ(RESULT(aclnnStack, {3, 2}, List({Counted({3}), Counted({3}, 5)}), -1),
            (Floats{0, 5, 1, 6, 2, 7}));
  EXPECT_EQ(RESULT(aclnnStack, {2}, List({Counted({}, 4), Counted({}, 9)}), 0), (Floats{4, 9}));
  EXPECT_REFUSED("item 1 has shape [3]", aclnnStack, List({Counted({2}), Counted({3})}), 0,
                 Counted({2, 2}));
  EXPECT_REFUSED("empty", aclnnStack, List({}), 0, Counted({0}));
  EXPECT_TRUE(fails(REAXIS_CALL(aclnnStack, nullptr, 0, Counted({2})), 561103, "tensors is null"));
}

TEST_P(Moving, Split) {
  {
    const Counted top({2, 2}, 50);
    const Counted bottom({2, 2}, 50);
    ASSERT_EQ(REAXIS_CALL(aclnnSplitTensor, Counted({4, 2}), 2, 0, List({top, bottom})), 0);
    EXPECT_EQ(top.values(), (Floats{0, 1, 2, 3}));
    EXPECT_EQ(bottom.values(), (Floats{4, 5, 6, 7}));
  }
  {
    const Counted top({1, 2}, 50);
    const Counted bottom({4, 2}, 50);
    ASSERT_EQ(REAXIS_CALL(aclnnSplitWithSize, Counted({5, 2}), Ints({1, 0, 4}), 0,
                          List({top, Counted({0, 2}), bottom})),
              0);
    EXPECT_EQ(top.values(), (Floats{0, 1}));
    EXPECT_EQ(bottom.values(), counting<float>(8, 2));
  }
  const Counted left({2, 2}, 50);
  std::vector<int32_t> right(2);
  ASSERT_EQ(REAXIS_CALL(aclnnSplitTensor, Counted({2, 3}), 2, -1,
                        List({left, Tensor({2, 1}, right.data())})),
            0);
  EXPECT_EQ(left.values(), (Floats{0, 1, 3, 4}));
  EXPECT_EQ(right, (std::vector<int32_t>{2, 5}));

  const Counted x({4});
  EXPECT_EQ(REAXIS_CALL(aclnnSplitTensor, x, ~uint64_t{0}, 0, List({Counted({4})})), 0);
  EXPECT_REFUSED("splitSections is 0", aclnnSplitTensor, x, 0, 0, List({}));
  EXPECT_REFUSED("4 parts, but out has 1", aclnnSplitTensor, x, 1, 0, List({Counted({1})}));
  EXPECT_REFUSED("add up to the 4", aclnnSplitWithSize, x, Ints({5, -1}), 0, List({}));
  EXPECT_REFUSED("out[1] has shape [2]", aclnnSplitWithSize, x, Ints({1, 3}), 0,
                 List({Counted({1}), Counted({2})}));
}

TEST_P(Moving, Slice) {
  const Counted x({4, 2});
  EXPECT_EQ(RESULT(aclnnSlice, {2, 2}, x, 0, 1, 3, 1), (Floats{2, 3, 4, 5}));
  EXPECT_EQ(RESULT(aclnnSlice, {2, 2}, x, -2, -3, kMost, 2), (Floats{2, 3, 6, 7}));
  EXPECT_EQ(RESULT(aclnnSlice, {4, 1}, x, 1, kLeast, 2, kMost), (Floats{0, 2, 4, 6}));
  EXPECT_EQ(RESULT(aclnnSlice, {0, 2}, x, 0, 3, 1, 1), Floats{});
  EXPECT_EQ(RESULT(aclnnSliceV2, {2, 1}, x, Ints({1, 1}), Ints({3, 2}), Ints({0, 1}), Ints({1, 1})),
            (Floats{3, 5}));
  EXPECT_REFUSED("step must be positive", aclnnSlice, x, 0, 3, 0, -1, x);
  EXPECT_REFUSED("dim is 2", aclnnSlice, x, 2, 0, 1, 1, x);
  const Ints ones({1, 1});
  EXPECT_REFUSED("axis 1 twice", aclnnSliceV2, x, ones, ones, Ints({1, -1}), ones, x);
  EXPECT_REFUSED("equally long", aclnnSliceV2, x, ones, ones, Ints({1}), ones, x);
  EXPECT_REFUSED("not one of", aclnnSlice, Tensor({1}, nullptr, {ACL_DOUBLE}), 0, 0, 1, 1, x);
}

TEST_P(Moving, StridedSlice) {
  const Counted x({4, 3}, 1);
  const Ints ones({1, 1});
  EXPECT_EQ(RESULT(aclnnStridedSlice, {2, 2}, x, ones, Ints({3, 3}), ones, 0, 0, 0, 0, 0),
            (Floats{5, 6, 8, 9}));
  // x[::-2, 1::-1], x[None, ..., -1], x[2, 1] and x[9:-9:kLeast]
  EXPECT_EQ(RESULT(aclnnStridedSlice, {2, 2}, x, ones, ones, Ints({-2, -1}), 1, 3, 0, 0, 0),
            (Floats{11, 10, 5, 4}));
  EXPECT_EQ(RESULT(aclnnStridedSlice, {1, 4}, x, Ints({0, 0, -1}), Ints({0, 0, 0}), Ints({1, 1, 1}),
                   0, 0, 2, 1, 4),
            (Floats{3, 6, 9, 12}));
  for (const Shape& scalar : {Shape{}, Shape{1}}) {
    EXPECT_EQ(RESULT(aclnnStridedSlice, scalar, x, Ints({2, 1}), ones, ones, 0, 0, 0, 0, 3),
              Floats{8});
  }
  EXPECT_EQ(
      RESULT(aclnnStridedSlice, {1, 3}, x, Ints({9}), Ints({-9}), Ints({kLeast}), 0, 0, 0, 0, 0),
      (Floats{10, 11, 12}));
  EXPECT_REFUSED("strides[1] is 0", aclnnStridedSlice, x, ones, ones, Ints({1, 0}), 0, 0, 0, 0, 0,
                 x);
  EXPECT_REFUSED("only one bit", aclnnStridedSlice, x, ones, ones, ones, 0, 0, 3, 0, 0, x);
  EXPECT_REFUSED("begin[1] is 3", aclnnStridedSlice, x, Ints({0, 3}), ones, ones, 0, 0, 0, 0, 2, x);
  EXPECT_REFUSED("indexes 2 axes", aclnnStridedSlice, Counted({2}), ones, ones, ones, 0, 0, 0, 0, 0,
                 x);
}

TEST_P(Moving, Flatten) {
  EXPECT_EQ(RESULT(aclnnFlatten, {1, 8}, Counted({4, 2}), 0), counting<float>(8));
  EXPECT_EQ(RESULT(aclnnFlatten, {6, 8}, Counted({2, 3, 4, 2}), -2), counting<float>(48));
  EXPECT_EQ(RESULT(aclnnFlatten, {1, 1}, Counted({}, 3), 0), Floats{3});
  EXPECT_REFUSED("axis is 2", aclnnFlatten, Counted({4, 2}), 2, Counted({8, 1}));
}

TEST_P(Moving, ConstantPadNd) {
  const Scalar zero(0.0F, ACL_FLOAT);
  EXPECT_EQ(RESULT(aclnnConstantPadNd, {5, 5}, Counted({3, 3}), Ints({1, 1, 1, 1}), zero),
            (Floats{0, 0, 0, 0, 0, 0, 0, 1, 2, 0, 0, 3, 4, 5, 0, 0, 6, 7, 8, 0, 0, 0, 0, 0, 0}));
  const Scalar nine(int64_t{9}, ACL_INT64);
  const Counted x({2, 3});
  EXPECT_EQ(RESULT(aclnnConstantPadNd, {2, 4}, x, Ints({-1, 2, 1, -1}), nine),
            (Floats{9, 9, 9, 9, 1, 2, 9, 9}));
  EXPECT_EQ(RESULT(aclnnConstantPadNd, {2, 1}, x, Ints({-3, 1}), nine), (Floats{9, 9}));
  EXPECT_EQ(RESULT(aclnnConstantPadNd, {2}, Counted({0}), Ints({1, 1}), nine), (Floats{9, 9}));
  EXPECT_REFUSED("pad has 3 entries", aclnnConstantPadNd, x, Ints({1, 1, 1}), zero, x);
  EXPECT_REFUSED("padded by -4 and 4", aclnnConstantPadNd, x, Ints({-4, 4}), zero, x);
  EXPECT_REFUSED("cannot be padded", aclnnConstantPadNd, x, Ints({kMost, kMost}), zero, x);
  EXPECT_TRUE(fails(REAXIS_CALL(aclnnConstantPadNd, x, Ints({}), nullptr, x), 161001, "value"));
}

TEST_P(Moving, PadsThatRepeatPositions) {
  const Counted row({1, 3});
  const Counted plane({1, 2, 3});
  const Counted cube({1, 2, 1, 2});
  EXPECT_EQ(RESULT(aclnnReflectionPad1d, {1, 7}, row, Ints({2, 2})), (Floats{2, 1, 0, 1, 2, 1, 0}));
  EXPECT_EQ(RESULT(aclnnReflectionPad1d, {1, 4}, row, Ints({-1, 2})), (Floats{1, 2, 1, 0}));
  EXPECT_EQ(RESULT(aclnnReflectionPad2d, {1, 3, 4}, plane, Ints({1, 0, 0, 1})),
            (Floats{1, 0, 1, 2, 4, 3, 4, 5, 1, 0, 1, 2}));
  EXPECT_EQ(RESULT(aclnnReflectionPad3d, {1, 3, 1, 3}, cube, Ints({0, 1, 0, 0, 1, 0})),
            (Floats{2, 3, 2, 0, 1, 0, 2, 3, 2}));
  EXPECT_EQ(RESULT(aclnnReplicationPad1d, {1, 8}, row, Ints({4, 1})),
            (Floats{0, 0, 0, 0, 0, 1, 2, 2}));
  EXPECT_EQ(RESULT(aclnnReplicationPad2d, {1, 3, 3}, plane, Ints({1, -1, 0, 1})),
            (Floats{0, 0, 1, 3, 3, 4, 3, 3, 4}));
  EXPECT_EQ(RESULT(aclnnReplicationPad3d, {1, 2, 2, 2}, cube, Ints({0, 0, 1, 0, 0, 0})),
            (Floats{0, 1, 0, 1, 2, 3, 2, 3}));
  EXPECT_EQ(RESULT(aclnnCircularPad2d, {1, 3, 3}, plane, Ints({-1, 1, 1, 0})),
            (Floats{4, 5, 4, 1, 2, 1, 4, 5, 4}));
  EXPECT_EQ(RESULT(aclnnCircularPad3d, {1, 3, 1, 4}, cube, Ints({2, 0, 0, 0, 0, 1})),
            (Floats{0, 1, 0, 1, 2, 3, 2, 3, 0, 1, 0, 1}));
  EXPECT_REFUSED("too few to pad it by 3", aclnnReflectionPad1d, row, Ints({3, 0}), row);
  EXPECT_REFUSED("too few to pad it by 4", aclnnCircularPad2d, plane, Ints({0, 4, 0, 0}), plane);
  EXPECT_REFUSED("padding has 2 entries", aclnnReplicationPad2d, plane, Ints({1, 1}), plane);
  EXPECT_REFUSED("rank 2", aclnnReplicationPad2d, row, Ints({0, 0, 0, 0}), row);
  EXPECT_REFUSED("shape", aclnnReplicationPad1d, row, Ints({1, 0}), row);
  EXPECT_REFUSED("cannot be padded", aclnnReplicationPad1d, row, Ints({kMost, 1}), row);
}

TEST_P(Moving, RepeatAndExpand) {
  const Floats tiled = RESULT(aclnnRepeat, {2, 12, 4}, Counted({3, 2}), Ints({2, 4, 2}));
  for (int i = 0; i < 96; ++i) EXPECT_EQ(tiled[i], i / 4 % 3 * 2 + i % 2);
  EXPECT_EQ(RESULT(aclnnRepeat, {0}, Counted({3}), Ints({0})), Floats{});
  EXPECT_EQ(RESULT(aclnnExpand, {4, 2}, Counted({4, 2}), Ints({4, 2})), counting<float>(8));
  EXPECT_EQ(RESULT(aclnnExpand, {2, 2, 2}, Counted({2, 1}), Ints({2, -1, 2})),
            (Floats{0, 0, 1, 1, 0, 0, 1, 1}));
  const Counted x({2, 2});
  EXPECT_REFUSED("repeats has rank 1", aclnnRepeat, x, Ints({2}), x);
  EXPECT_REFUSED("negative", aclnnRepeat, x, Ints({1, -1}), x);
  EXPECT_REFUSED("does not broadcast", aclnnExpand, x, Ints({2, 4}), x);
}

TEST_P(Moving, Roll) {
  EXPECT_EQ(RESULT(aclnnRoll, {1, 2, 3}, Counted({1, 2, 3}), Ints({1, 2}), Ints({0, 0})),
            counting<float>(6));
  const Counted x({2, 3});
  EXPECT_EQ(RESULT(aclnnRoll, {2, 3}, x, Ints({kMost, -3, kLeast}), Ints({1, 0, -1})),
            (Floats{4, 5, 3, 1, 2, 0}));
  EXPECT_EQ(RESULT(aclnnRoll, {2, 3}, x, Ints({2}), Ints({})), (Floats{4, 5, 0, 1, 2, 3}));
  EXPECT_REFUSED("shifts has 2 entries", aclnnRoll, x, Ints({1, 1}), Ints({}), x);
  ASSERT_EQ(REAXIS_CALL(aclnnRoll, x, Ints({1}), Ints({}), x), 0);
  EXPECT_EQ(x.values(), (Floats{5, 0, 1, 2, 3, 4}));
}

TEST(Casting, FollowsPyTorch) {
  Floats in{0.1F, -2.9F, 300.5F};
  const Tensor x({3}, in.data(), {ACL_FLOAT});
  std::vector<double> wide(3);
  ASSERT_EQ(REAXIS_CALL(aclnnCast, x, ACL_DOUBLE, Tensor({3}, wide.data(), {ACL_DOUBLE})), 0);
  EXPECT_EQ(wide, std::vector<double>(in.begin(), in.end()));
  std::vector<uint8_t> bytes(7);
  const Tensor rows({2, 3}, bytes.data(), {.type = ACL_UINT8, .offset = 1, .storage = Shape{7}});
  ASSERT_EQ(REAXIS_CALL(aclnnInplaceCopy, rows, x), 0);
  EXPECT_EQ(bytes, (std::vector<uint8_t>{0, 0, 254, 44, 0, 254, 44}));
  EXPECT_TRUE(fails(REAXIS_CALL(aclnnCast, x, ACL_INT8, x), 561103, "out has dtype ACL_FLOAT"));
  EXPECT_REFUSED("not one of", aclnnCast, x, ACL_STRING, x);
}

static_assert(ACL_ERROR_FAILURE == 500001, "CANN's examples return it");

TEST(Casting, InfinitiesBecomeTheExtremes) {
  const auto check = []<class T>(T /*zero*/, aclDataType type) {
    using Limits = std::numeric_limits<T>;
    for (const int64_t count : {4, 400}) {
      Floats in;
      std::vector<T> expected;
      while (std::ssize(in) < count) {
        in.insert(in.end(), {HUGE_VALF, -HUGE_VALF, 1e30F, 7.9F});
        expected.insert(expected.end(), {Limits::max(), Limits::min(), Limits::max(), 7});
      }
      std::vector<T> out(count);
      const Tensor x({count}, in.data(), {ACL_FLOAT});
      ASSERT_EQ(REAXIS_CALL(aclnnCast, x, type, Tensor({count}, out.data(), {type})), 0);
      EXPECT_EQ(out, expected);
    }
  };
  check(int8_t{}, ACL_INT8);
  check(uint8_t{}, ACL_UINT8);
  check(int32_t{}, ACL_INT32);
  check(int64_t{}, ACL_INT64);
  check(uint64_t{}, ACL_UINT64);
}

TEST(Casting, JoinsInThePromotedType) {
  int32_t odd = 2049;
  aclFloat16 half = aclFloatToFloat16(0.5F);
  Floats out(2);
  const auto join = [&](aclDataType second, aclDataType result) {
    return REAXIS_CALL(aclnnCat, List({Tensor({1}, &odd), Tensor({1}, &half, {second})}), 0,
                       Tensor({2}, out.data(), {result}));
  };
  ASSERT_EQ(join(ACL_FLOAT16, ACL_FLOAT), 0);
  EXPECT_EQ(out, (Floats{2048, 0.5F}));
  EXPECT_TRUE(fails(join(ACL_FLOAT16, ACL_INT32), 161002, "cannot hold"));
  EXPECT_TRUE(fails(join(ACL_UINT16, ACL_INT32), 161002, "no common type"));
}

TEST(Lists, ReadEverySourceBeforeWriting) {
  std::vector<int32_t> row{0, 1, 2, 3, 4};
  const auto parts = [&] {
    return List({Tensor({3}, &row[2]).release(), Tensor({2}, row.data()).release()});
  };
  ASSERT_EQ(REAXIS_CALL(aclnnCat, parts(), 0, Tensor({5}, row.data())), 0);
  EXPECT_EQ(row, (std::vector<int32_t>{2, 3, 4, 0, 1}));
  ASSERT_EQ(REAXIS_CALL(aclnnSplitTensor, Tensor({5}, row.data()), 3, 0, parts()), 0);
  EXPECT_EQ(row, counting<int32_t>(5));
}

TEST(Lists, TakeNewAddresses) {
  int32_t values[] = {1, 2, 3};
  std::vector<int32_t> out(2);
  const List parts({Tensor({1}, values).release(), Tensor({1}).release()});
  uint64_t size = 0;
  ASSERT_EQ(aclGetTensorListSize(parts, &size), 0);
  EXPECT_EQ(size, 2U);
  aclOpExecutor* executor = nullptr;
  ASSERT_EQ(aclnnCatGetWorkspaceSize(parts, 0, Tensor({2}, out.data()), &size, &executor), 0);
  ASSERT_EQ(aclSetAclOpExecutorRepeatable(executor), 0);
  EXPECT_TRUE(fails(aclnnCat(nullptr, 0, executor, nullptr), 161001, "tensors[1] is null"));
  EXPECT_EQ(out[0], 0);
  ASSERT_EQ(aclSetDynamicInputTensorAddr(executor, 0, 1, parts, &values[2]), 0);
  ASSERT_EQ(aclnnCat(nullptr, 0, executor, nullptr), 0);
  EXPECT_EQ(out, (std::vector<int32_t>{1, 3}));
  EXPECT_TRUE(
      fails(AclSetDynamicTensorAddr(executor, 0, 2, parts, values), 161002, "relativeIndex"));
  EXPECT_EQ(aclDestroyAclOpExecutor(executor), 0);
}

}  // namespace
}  // namespace reaxis::test
