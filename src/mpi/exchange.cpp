#include "mpi/exchange.hpp"

#include <array>

#include "mpi/pack_trial.hpp"
#include "pipeline/ping_pong.hpp"

namespace reaxis::mpi {
namespace {

// Messages between two ranks are matched in the order they were posted, so one tag serves all.
constexpr int kTag = 0;

// The sends or the receives of one round.
class Requests {
 public:
  Requests() = default;
  Requests(const Requests&) = delete;
  Requests& operator=(const Requests&) = delete;
  // Anything is left only after an MPI call has failed, when waiting could last for ever.
  ~Requests() {
    for (int i = 0; i < count_; ++i) {
      if (requests_[i] == MPI_REQUEST_NULL) continue;
      MPI_Cancel(&requests_[i]);
      MPI_Request_free(&requests_[i]);
    }
  }

  MPI_Request* next() { return &(requests_[count_++] = MPI_REQUEST_NULL); }

  void wait() {
    check_mpi(MPI_Waitall(count_, requests_.data(), MPI_STATUSES_IGNORE), "MPI_Waitall");
    count_ = 0;
  }

 private:
  std::array<MPI_Request, kMaxMessagesPerRound> requests_{};
  int count_ = 0;
};

// Two flows share the ping-pong schedule. Outgoing data is loaded by packing and stored by sending;
// incoming data is loaded by receiving and stored by unpacking. The incoming flow runs one piece
// behind, so that round k travels while round k - 1 is unpacked and round k + 1 is packed.
class Exchange {
 public:
  Exchange(const Schedule& schedule, MPI_Comm comm, const std::byte* local, std::byte* out,
           std::byte* scratch)
      : schedule_(schedule),
        comm_(comm),
        local_(local),
        out_(out),
        scratch_(scratch),
        trial_(std::ssize(schedule.rounds)) {}

  [[nodiscard]] Index pieces() const { return std::ssize(schedule_.rounds) + 1; }

  void start_load(Index piece, int slot) {
    for (const Message& message : incoming(piece).receives) {
      std::byte* place = message.plan < 0 ? out_ + message.offset : received(slot, message);
      check_mpi(MPI_Irecv(place, message.bytes, MPI_BYTE, message.peer, kTag, comm_,
                          receives_[slot].next()),
                "MPI_Irecv");
    }
  }

  // A message leaves as soon as it is packed, so that its announcement is there when the peer posts
  // the receive: without a progress thread, that is when MPI can start the transfer.
  void finish_load(Index piece, int slot) {
    trial_.begin_round(piece, MPI_Wtime());
    sends_[slot].wait();
    for (const Message& message : outgoing(piece).sends) {
      const std::byte* place = local_ + message.offset;
      if (message.plan >= 0) {
        run(message.plan, place, packed(slot, message));
        place = packed(slot, message);
      }
      check_mpi(
          MPI_Isend(place, message.bytes, MPI_BYTE, message.peer, kTag, comm_, sends_[slot].next()),
          "MPI_Isend");
    }
    receives_[slot].wait();
  }

  void start_store(Index piece, int slot) {
    for (const Message& message : incoming(piece).receives) {
      if (message.plan >= 0) run(message.plan, received(slot, message), out_ + message.offset);
    }
    for (const KeptPiece& kept : outgoing(piece).kept) {
      run(kept.plan, local_ + kept.local_offset, out_ + kept.out_offset);
    }
  }

  // A send is otherwise waited for only when its chunk is packed again, which lets ranks drift.
  void finish_store(Index piece, int slot) {
    if (piece + 2 >= pieces()) sends_[slot].wait();
  }

 private:
  [[nodiscard]] const Round& outgoing(Index piece) const {
    return piece < std::ssize(schedule_.rounds) ? schedule_.rounds[piece] : idle_;
  }
  [[nodiscard]] const Round& incoming(Index piece) const {
    return piece > 0 ? schedule_.rounds[piece - 1] : idle_;
  }

  [[nodiscard]] std::byte* packed(int slot, const Message& message) const {
    return scratch_ + slot * schedule_.send_chunk_bytes + message.offset_in_chunk;
  }
  [[nodiscard]] std::byte* received(int slot, const Message& message) const {
    return scratch_ + 2 * schedule_.send_chunk_bytes + slot * schedule_.receive_chunk_bytes +
           message.offset_in_chunk;
  }

  void run(int plan, const std::byte* from, std::byte* to) const {
    std::byte* workspace = scratch_ + schedule_.info.scratch_bytes - schedule_.workspace_bytes;
    const PiecePlan& ways = schedule_.plans[plan];
    (trial_.streaming() ? ways.streaming : ways.usual)
        .run(from, to,
             {.workspace = {workspace, static_cast<std::size_t>(schedule_.workspace_bytes)}});
  }

  const Schedule& schedule_;
  MPI_Comm comm_;
  const std::byte* local_;
  std::byte* out_;
  std::byte* scratch_;
  PackTrial trial_;
  const Round idle_{};
  Requests sends_[2];
  Requests receives_[2];
};

}  // namespace

void exchange(const Schedule& schedule, MPI_Comm comm, const std::byte* local, std::byte* out,
              std::byte* scratch) {
  Exchange stages(schedule, comm, local, out, scratch);
  pipeline::ping_pong(stages.pieces(), pipeline::Slots::two, stages);
}

}  // namespace reaxis::mpi
