#include <gtest/gtest.h>

#include <map>
#include <numeric>
#include <random>

#include "reaxis/error.hpp"
#include "reaxis/files.hpp"
#include "reaxis/permute.hpp"

namespace reaxis {
namespace {

// An array in memory that notes how often each element is touched.
struct Counted {
  Counted(const Dims& extents, const Dims& cell)
      : shape(extents), chunks(cell), values(element_count(extents)), touches(values.size()) {}

  StoredArray stored(bool is_source) {
    const auto access = [=, this](const Dims& corner, const Dims& extents, const Slab& slab) {
      auto* next = reinterpret_cast<std::int32_t*>(slab.get());
      for (int i = 0; i < corner.size(); ++i) EXPECT_EQ(corner[i] % chunks[i], 0);
      for (Index i = corner[0]; i < corner[0] + extents[0]; ++i) {
        for (Index j = corner[1]; j < corner[1] + extents[1]; ++j) {
          for (Index k = corner[2]; k < corner[2] + extents[2]; ++k, ++next) {
            const Index at = (i * shape[1] + j) * shape[2] + k;
            ++touches[at];
            (is_source ? *next : values[at]) = is_source ? values[at] : *next;
          }
        }
      }
    };
    return {.shape = shape, .dtype = kInt32, .access = access, .chunks = chunks};
  }

  Dims shape;
  Dims chunks;
  std::vector<std::int32_t> values;
  std::vector<int> touches;
};

TEST(StoredArrays, PassEachChunkOnceInOnePassOrTwo) {
  std::mt19937 random(23);
  const auto draw = [&](Index most) {
    const auto one = [&] { return 1 + static_cast<Index>(random() % most); };
    return Dims{one(), one(), one()};
  };
  std::map<int, int> passes;
  Dims axes{0, 1, 2};
  for (int round = 0; round < 40; ++round) {
    std::next_permutation(axes.begin(), axes.end());
    Counted src(draw(40), draw(10));
    Counted dst(permuted_shape(src.shape, axes), draw(10));
    std::iota(src.values.begin(), src.values.end(), 0);
    ++passes[permute(src.stored(true), dst.stored(false), axes, {.memory = kMinFileMemory}).passes];
    std::vector<std::int32_t> expected(src.values.size());
    permute(src.values.data(), expected.data(), src.shape, axes);
    EXPECT_EQ(dst.values, expected);
    EXPECT_EQ(src.touches, std::vector<int>(expected.size(), 1));
    EXPECT_EQ(dst.touches, src.touches);
  }
  EXPECT_GT(passes[1], 3);
  EXPECT_GT(passes[2], 3);
}

TEST(StoredArrays, RefuseAChunkBeyondTheBudgetAndPassOnErrors) {
  Counted src({20, 20, 20}, {20, 20, 20});
  Counted dst({20, 20, 20}, {1, 1, 1});
  EXPECT_THROW(permute(src.stored(true), dst.stored(false), {2, 1, 0}, {.memory = kMinFileMemory}),
               Error);
  StoredArray failing = dst.stored(false);
  failing.access = [](const Dims&, const Dims&, const Slab&) { throw std::range_error("full"); };
  EXPECT_THROW(permute(src.stored(true), failing, {2, 1, 0}), std::range_error);
}

}  // namespace
}  // namespace reaxis
