#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "reaxis/plan.hpp"

namespace reaxis::test {
namespace {

// There is a gap between the two channels of an image, but none before the next image. So one
// contiguous run holds the end of channel 1 and the start of channel 0.
TEST(ChannelEdges, ARunThatCrossesIntoTheNextImageStartsTheChannelsAgain) {
  for (const Index pixels : {2, 9, 70}) {
    const Index channel = pixels + 1;
    const Index image = channel + pixels;
    const PerChannel channels({{2, 2, pixels}, {4 * image, 4 * channel, 4}, kFloat32}, 1, {2, 3},
                              {});
    const std::vector<float> ones(2 * pixels, 1);
    std::vector<float> memory(2 * image, 0);
    std::vector<float> expected = memory;
    std::fill_n(&expected[channel], pixels, 3);
    std::fill_n(&expected[image], pixels, 2);

    const Move run{0, 4 * channel, {Axis(2 * pixels, 4, 4)}};
    execute({{run}, kFloat32, kFloat32}, ones.data(), memory.data(),
            {.arithmetic = {.channels = &channels}});
    EXPECT_EQ(memory, expected) << pixels;
  }
}

}  // namespace
}  // namespace reaxis::test
