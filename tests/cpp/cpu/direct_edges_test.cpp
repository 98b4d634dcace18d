#include <gtest/gtest.h>

#include "reaxis/permute.hpp"
#include "support/reference.hpp"

namespace reaxis::test {
namespace {

// The row tables are on the stack, and a longer side is taken in parts.
TEST(DirectEdges, SidesAroundTheLengthOfTheRowTablesAreExact) {
  for (const Index side : {255, 256, 257, 513}) {
    for (const Dims& shape : {Dims{side, 9}, Dims{9, side}}) {
      const Problem problem =
          lower_permute({shape, kUInt32}, {{shape[1], shape[0]}, kUInt32}, {1, 0});
      const Plan direct(problem, {.strategy = Strategy::direct});
      ASSERT_EQ(direct.info().strategy, Strategy::direct);
      EXPECT_TRUE(matches_reference(
          problem, {}, [&](const std::byte* src, std::byte* dst) { direct.run(src, dst); }));
    }
  }
}

}  // namespace
}  // namespace reaxis::test
