#include <gtest/gtest.h>

#include <vector>

#include "cuda/device/schedule.hpp"

namespace reaxis::test {
namespace {

// A tile that is done twice would be accumulated twice.
TEST(Dealing, EachBlockOfEachMoveIsDealtOnceOverSeveralRounds) {
  cuda::Schedule<4> schedule{.round = {}, .first = {}, .blocks = {2500, 1, 1001}};
  const cuda::U32 grid = schedule.deal(3);
  std::vector<std::vector<int>> visits{std::vector<int>(2500), {0}, std::vector<int>(1001)};
  int idle = 0;
  for (cuda::U32 block = 0; block < grid; ++block) {
    const cuda::Assignment place = schedule.assign(block);
    ++(place.idle ? idle : visits.at(place.move).at(place.block));
  }
  EXPECT_GT(idle, 0);
  for (const std::vector<int>& move : visits) EXPECT_EQ(move, std::vector<int>(move.size(), 1));
}

}  // namespace
}  // namespace reaxis::test
