#include <gtest/gtest.h>

#include <vector>

#include "reaxis/permute.hpp"

namespace reaxis::test {
namespace {

// There is a gap between the two channels of an image, but none before the next image. So one
// contiguous run holds the end of channel 1 and the start of channel 0.
TEST(ChannelEdges, ARunThatCrossesIntoTheNextImageStartsTheChannelsAgain) {
  constexpr Index kImages = 40;
  for (const Index pixels : {2, 9, 70}) {
    const Index channel = pixels + 1;
    const Index image = channel + pixels;
    const std::vector<float> ones(kImages * 2 * pixels, 1);
    std::vector<float> expected(kImages * image, 0);
    std::vector<float> memory = expected;
    for (Index i = 0; i < kImages * image; ++i) {
      if (i % image != pixels) expected[i] = i % image < pixels ? 2 : 3;
    }
    const View dst(memory.data(), {kImages, 2, pixels}, {4 * image, 4 * channel, 4});
    const PerChannel channels(dst, 1, {2, 3}, {});
    permute(ConstView(ones.data(), {pixels, 2, kImages}), dst, {2, 1, 0},
            {.arithmetic = {.channels = &channels}});
    EXPECT_EQ(memory, expected) << pixels;
  }
}

}  // namespace
}  // namespace reaxis::test
