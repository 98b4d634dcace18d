// The two-slot schedule that host-to-GPU transfers, files and MPI all run on.
#pragma once

#include "reaxis/dims.hpp"

namespace reaxis::pipeline {

/// A piece is loaded into a slot and stored from it. Each half is started and later finished, so
/// that it can be asynchronous. A half that is synchronous does its work in `finish_load` or in
/// `start_store`, where it overlaps the other half of its neighbour.
template <class T>
concept Stages = requires(T stages, Index piece, int slot) {
  stages.start_load(piece, slot);
  stages.finish_load(piece, slot);
  stages.start_store(piece, slot);
  stages.finish_store(piece, slot);
};

enum class Slots { one = 1, two = 2 };

/// With two slots, piece k + 1 is loaded while piece k is stored. A slot is loaded again only once
/// its store has finished. If a stage throws, `stages` must settle what is still in flight.
template <Stages T>
void ping_pong(Index pieces, Slots slots, T& stages) {
  if (slots == Slots::one) {
    for (Index piece = 0; piece < pieces; ++piece) {
      stages.start_load(piece, 0);
      stages.finish_load(piece, 0);
      stages.start_store(piece, 0);
      stages.finish_store(piece, 0);
    }
    return;
  }
  if (pieces == 0) return;
  const auto slot_of = [](Index piece) { return static_cast<int>(piece % 2); };
  stages.start_load(0, 0);
  for (Index piece = 0; piece < pieces; ++piece) {
    stages.finish_load(piece, slot_of(piece));
    if (piece > 0) stages.finish_store(piece - 1, slot_of(piece - 1));
    if (piece + 1 < pieces) stages.start_load(piece + 1, slot_of(piece + 1));
    stages.start_store(piece, slot_of(piece));
  }
  stages.finish_store(pieces - 1, slot_of(pieces - 1));
}

}  // namespace reaxis::pipeline
