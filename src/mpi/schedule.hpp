// One rank's side of a redistribution, as rounds of messages. Making it does not communicate.
//
// At step s a rank sends to the rank s places after it and receives from the one s places before.
// Each block is cut into pieces, alike at both ends, so a message has the same (step, piece) at its
// sender and its receiver. A round is a run of consecutive (step, piece) pairs that fits a chunk.
// Ranks may group them differently, but none waits for a message before it has posted all the
// earlier ones, so the earliest unfinished message can always complete: there is no deadlock.
#pragma once

#include <vector>

#include "mpi/distribution.hpp"
#include "reaxis/plan.hpp"

namespace reaxis::mpi {

/// Enough small messages in flight to hide their latency, and few enough for MPI to match quickly.
inline constexpr int kMaxMessagesPerRound = 32;

/// What all ranks must know to cut blocks alike.
struct Cutting {
  Index chunk_bytes = 0;
  /// The axes of the two tensors in memory, fastest first. A rank whose own tensors lie differently
  /// is still right, only slower.
  Dims local_order;
  Dims out_order;
};

struct Message {
  int peer;
  int bytes;
  /// Of its first element, in `local` or `out`.
  Index offset;
  /// Packs or unpacks it; -1 if it is contiguous and goes straight from or to its place.
  int plan;
  Index offset_in_chunk;
};

/// A piece of the block that stays on its rank.
struct KeptPiece {
  int plan;
  Index local_offset;
  Index out_offset;
};

struct Round {
  std::vector<Message> sends;
  std::vector<Message> receives;
  std::vector<KeptPiece> kept;
};

/// A local move. Only a pack has two ways to do it; see `PackTrial`.
struct PiecePlan {
  Plan usual;
  Plan streaming;
};

struct Schedule {
  std::vector<Round> rounds;
  std::vector<PiecePlan> plans;
  /// The scratch is two chunks of each kind and the plans' workspace, in this order.
  Index send_chunk_bytes = 0;
  Index receive_chunk_bytes = 0;
  Index workspace_bytes = 0;
  RedistributeInfo info;
};

Schedule make_schedule(const Distribution& distribution, const Cutting& cutting,
                       const TensorDesc& local, const TensorDesc& out, Place place, int threads);

}  // namespace reaxis::mpi
