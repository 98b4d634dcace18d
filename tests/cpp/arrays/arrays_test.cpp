#include <gtest/gtest.h>

#include <array>
#include <deque>
#include <numeric>
#include <span>
#include <vector>

#include "reaxis/permute.hpp"
#include "support/reference.hpp"
#include "viewable.hpp"

namespace {
struct OwnHalf {
  std::uint16_t bits;
};
}  // namespace

// As CUDA declares them.
struct __half {
  std::uint16_t bits;
};
struct __nv_bfloat16 {
  std::uint16_t bits;
};

template <>
constexpr reaxis::DType reaxis::DType::of<OwnHalf>() {
  return kFloat16;
}

namespace reaxis::test {
namespace {

using Floats = std::vector<float>;

Floats counted(int count) {
  Floats values(count);
  std::iota(values.begin(), values.end(), 0.0F);
  return values;
}

Floats transposed(const ConstView& matrix) {
  Floats result(element_count(matrix.shape));
  permute(matrix, view(result, {matrix.shape[1], matrix.shape[0]}), {1, 0});
  return result;
}

/// The least that is shaped like an mdspan.
template <class T>
struct Strided {
  T* first;
  std::array<std::size_t, 2> extents;
  std::array<std::ptrdiff_t, 2> strides;

  [[nodiscard]] static constexpr std::size_t rank() { return 2; }
  [[nodiscard]] T* const& data_handle() const { return first; }
  [[nodiscard]] std::size_t extent(std::size_t axis) const { return extents.at(axis); }
  [[nodiscard]] std::ptrdiff_t stride(std::size_t axis) const { return strides.at(axis); }
};

/// With policies: a mapping that starts at 1, and an accessor that takes every other element.
template <class Reference>
struct WithPolicies : Strided<float> {
  using index_type = int;
  using reference = Reference;
  struct Accessor {
    Reference access(float* handle, std::size_t offset) const { return handle[2 * offset]; }
  };
  bool strided = true;

  [[nodiscard]] bool is_strided() const { return strided; }
  [[nodiscard]] Accessor accessor() const { return {}; }
  [[nodiscard]] auto mapping() const {
    return [this](int row, int column) { return 1 + row * strides[0] + column * strides[1]; };
  }
};

static_assert(Writable<Floats&> && !Writable<const Floats&>);
static_assert(Writable<const std::span<float>> && !Writable<std::span<const float>>);
static_assert(Writable<const Strided<float>> && !Writable<Strided<const float>>);
static_assert(!Viewable<std::vector<bool>> && !Viewable<std::deque<float>> && !Viewable<float*>);
static_assert(!Viewable<WithPolicies<float>>, "an accessor that computes its values");
static_assert(!ViewableAsTemporary<Floats> && !ViewableAsTemporary<const Floats>);
static_assert(!ViewableAsTemporary<std::array<float, 3>> && !ViewableAsTemporary<float[3]>);
static_assert(!ViewableAsTemporary<std::array<const float, 3>>);
static_assert(!ViewableAsTemporary<std::string> && ViewableAsTemporary<std::string_view>);
static_assert(!ViewableAsTemporary<std::initializer_list<float>>);

TEST(Arrays, AContainerHasOneAxis) {
  const Floats values = counted(6);
  EXPECT_EQ(view(values), TensorDesc({6}, kFloat32));
  EXPECT_EQ(view(std::span(values).subspan(2)).data, &values[2]);
  const std::vector<std::array<std::uint8_t, 3>> pixels(5);
  EXPECT_EQ(view(pixels), TensorDesc({5}, DType::opaque(3)));
}

TEST(Arrays, AContainerTakesAShapeInEitherOrder) {
  const Floats values = counted(6);
  EXPECT_EQ(transposed(view(values, {2, 3})), (Floats{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(transposed(view(values, {2, 3}, StorageOrder::column_major)), values);
  EXPECT_EQ(transposed(view(std::span<float>(), {0, 3})), Floats());
}

TEST(Arrays, AShapeMustBeFilledByDenseElements) {
  const Floats values = counted(6);
  const Strided<const float> columns{values.data(), {2, 3}, {1, 2}};
  EXPECT_TRUE(refuses([&] { (void)view(values, {2, 4}); }, "shape [6] with shape [2, 4]"));
  EXPECT_TRUE(refuses([&] { (void)view(values, {-2, -3}); }, "negative"));
  EXPECT_TRUE(refuses([&] { (void)view(columns, {6}); }, "not dense in row-major order"));
  EXPECT_EQ(view(columns, {3, 2}, StorageOrder::column_major).strides, (Dims{4, 12}));
}

TEST(Arrays, ABuiltInArrayHasAllItsAxes) {
  const int wide[2][3] = {{0, 1, 2}, {3, 4, 5}};
  int tall[3][2] = {};
  permute(view(wide), view(tall), {1, 0});
  EXPECT_EQ(tall[0][1], 3);
  EXPECT_EQ(tall[2][0], 2);
}

TEST(Arrays, TheStridesOfAnMdspanCountElements) {
  Floats values = counted(12);
  const auto read = [&](int first, std::array<std::ptrdiff_t, 2> strides) {
    return transposed(view(Strided<float>{&values[first], {2, 3}, strides}));
  };
  EXPECT_EQ(read(0, {3, 1}), (Floats{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(read(0, {1, 4}), (Floats{0, 1, 4, 5, 8, 9}));
  EXPECT_EQ(read(11, {-6, -1}), (Floats{11, 5, 10, 4, 9, 3}));
  EXPECT_EQ(transposed(view(Strided<float>{values.data(), {1, 2}, {PTRDIFF_MAX, 2}})),
            (Floats{0, 2}));
}

TEST(Arrays, ThePoliciesOfAnMdspanSayWhereItsElementsAre) {
  Floats values = counted(14);
  WithPolicies<float&> span{{values.data(), {2, 3}, {3, 1}}};
  EXPECT_EQ(transposed(view(span)), (Floats{2, 8, 4, 10, 6, 12}));
  span.strided = false;
  EXPECT_TRUE(refuses([&] { (void)view(span); }, "not strided", ErrorCode::unsupported));
}

TEST(Arrays, AUsersHalfTypeIsCast) {
  const Floats values{1, -2, 0.5, 65504};
  std::array<OwnHalf, 4> halves{};
  permute(view(values, {2, 2}), view(halves, {2, 2}), {1, 0});
  EXPECT_EQ(halves[1].bits, 0x3800);
  EXPECT_EQ(halves[2].bits, 0xC000);
  Floats back(4);
  permute(halves.data(), back.data(), {2, 2}, {1, 0});
  EXPECT_EQ(back, values);
}

TEST(Arrays, CudasHalfTypesAreCast) {
  const __half half{0x3e00};
  __nv_bfloat16 brain{};
  permute(&half, &brain, {1}, {0});
  EXPECT_EQ(brain.bits, 0x3fc0);
}

#ifdef REAXIS_HAS_FLOAT16
TEST(Arrays, TheCompilersHalfTypeIsCast) {
  const Floats values{0.1F, -2, 1e-6F, 2049};
  std::array<_Float16, 4> halves{};
  permute(view(values), view(halves), {0});
  for (int i = 0; i < 4; ++i) EXPECT_TRUE(halves[i] == static_cast<_Float16>(values[i])) << i;

  Floats back(4);
  permute(halves.data(), back.data(), {2, 2}, {1, 0});
  EXPECT_EQ(back[2], -2);
}
#endif

}  // namespace
}  // namespace reaxis::test
