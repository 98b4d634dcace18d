#include "pipeline/ping_pong.hpp"

#include <gtest/gtest.h>

#include <string>

namespace reaxis::pipeline {
namespace {

// Follows each slot through its states, and notes how far loads and stores overlapped.
struct CheckedStages {
  enum class State { free, loading, loaded, storing };

  void advance(Index piece, int slot, State from, State to) {
    EXPECT_EQ(states[slot], from) << "piece " << piece;
    if (from != State::free) {
      EXPECT_EQ(held[slot], piece);
    }
    held[slot] = piece;
    states[slot] = to;
  }
  void start_load(Index piece, int slot) { advance(piece, slot, State::free, State::loading); }
  void finish_load(Index piece, int slot) {
    loads_beside_a_store += states[1 - slot] == State::storing ? 1 : 0;
    advance(piece, slot, State::loading, State::loaded);
  }
  void start_store(Index piece, int slot) {
    stores_beside_a_load += states[1 - slot] == State::loading ? 1 : 0;
    advance(piece, slot, State::loaded, State::storing);
  }
  void finish_store(Index piece, int slot) {
    EXPECT_EQ(piece, stored++);
    advance(piece, slot, State::storing, State::free);
  }

  State states[2] = {State::free, State::free};
  Index held[2] = {};
  Index stored = 0;
  Index loads_beside_a_store = 0;
  Index stores_beside_a_load = 0;
};

TEST(PingPong, TwoSlotsOverlapEveryPairOfNeighbours) {
  for (Index pieces = 0; pieces < 7; ++pieces) {
    CheckedStages stages;
    ping_pong(pieces, Slots::two, stages);
    EXPECT_EQ(stages.stored, pieces);
    EXPECT_EQ(stages.loads_beside_a_store, std::max<Index>(pieces - 1, 0));
    EXPECT_EQ(stages.stores_beside_a_load, std::max<Index>(pieces - 1, 0));
  }
}

TEST(PingPong, OneSlotOverlapsNothing) {
  CheckedStages stages;
  ping_pong(5, Slots::one, stages);
  EXPECT_EQ(stages.stored, 5);
  EXPECT_EQ(stages.loads_beside_a_store + stages.stores_beside_a_load, 0);
}

}  // namespace
}  // namespace reaxis::pipeline
