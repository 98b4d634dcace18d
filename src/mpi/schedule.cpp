#include "mpi/schedule.hpp"

#include <algorithm>
#include <map>

#include "core/fail.hpp"
#include "core/host_buffer.hpp"
#include "core/integer.hpp"
#include "mpi/tensors.hpp"
#include "mpi/tiles.hpp"

namespace reaxis::mpi {
namespace {

// A contiguous run of this size is cheaper to send by itself than to copy beside its neighbours.
constexpr Index kMinUnstagedBytes = Index{64} << 10;

// The block that a rank keeps is moved between messages, in pieces no smaller than this.
constexpr Index kMinKeptPieceBytes = Index{4} << 20;

// Bounds the memory of the schedule itself, at a few hundred megabytes.
constexpr Index kMaxMessages = Index{1} << 22;

// The pieces of a block, and the order of axes within a message.
struct Cut {
  Dims tile;
  Dims order;
};

// Depends only on what both ends know: the strides are those that dense tensors would have.
Cut cut_block(const Dims& box, const Dims& from, const Dims& to, const Cutting& cutting,
              Index width) {
  const Index bytes = element_count(box) * width;
  const auto unstaged_in = [&](const Dims& strides, const Dims& order,
                               const Dims& other) -> std::optional<Cut> {
    const Index run = run_bytes(box, strides, width);
    if (run < std::min({kMinUnstagedBytes, cutting.chunk_bytes, bytes})) return std::nullopt;
    const Dims tile = leading_tile(box, order, width, std::min(run, cutting.chunk_bytes));
    return has_long_runs(tile, box, other, width) ? std::optional(Cut{tile, order}) : std::nullopt;
  };
  const auto at_sender = unstaged_in(from, cutting.local_order, to);
  if (at_sender &&
      same_layout(at_sender->tile, to, packed_strides(at_sender->tile, at_sender->order, width))) {
    return *at_sender;
  }
  if (const auto at_receiver = unstaged_in(to, cutting.out_order, from)) return *at_receiver;
  if (at_sender) return *at_sender;
  // The permutation rides on the unpack, which reads from cache; on the pack it measured slower.
  return {balanced_tile(box, from, to, width, cutting.chunk_bytes), cutting.local_order};
}

class Scheduler {
 public:
  Scheduler(const Distribution& distribution, const Cutting& cutting, const TensorDesc& local,
            const TensorDesc& out, Place place, int threads)
      : distribution_(distribution),
        cutting_(cutting),
        local_strides_(local.strides),
        out_strides_(distribution.in_source_axes(out.strides)),
        dtype_(DType::opaque(local.dtype.width())),
        place_(place),
        threads_(threads),
        // Each piece is small, so ask how the core would write the whole result.
        streaming_(Plan(box_copy({out.dense_bytes()}, {1}, {1}, kUInt8), {.threads = threads})
                       .info()
                       .streaming) {}

  Schedule build() && {
    schedule_.rounds.emplace_back();
    if (dtype_.width() == 0) return std::move(schedule_);
    for (int step = 1; step < place_.ranks; ++step) {
      add_step((place_.rank + step) % place_.ranks,
               (place_.rank + place_.ranks - step) % place_.ranks);
    }
    add_kept_block();
    schedule_.info.scratch_bytes =
        2 * (schedule_.send_chunk_bytes + schedule_.receive_chunk_bytes) +
        schedule_.workspace_bytes;
    return std::move(schedule_);
  }

 private:
  enum class Role { pack, unpack, keep };

  std::vector<Message> messages_with(int peer, Role role) {
    const bool sending = role == Role::pack;
    const int sender = sending ? place_.rank : peer;
    const int receiver = sending ? peer : place_.rank;
    const Block block = distribution_.block(sender, receiver);
    if (element_count(block.shape) == 0) return {};

    const Index width = dtype_.width();
    const Cut cut = cut_block(
        block.shape, packed_strides(distribution_.local_shape(sender), cutting_.local_order, width),
        packed_strides(distribution_.held(distribution_.to, receiver), cutting_.out_order, width),
        cutting_, width);
    const TileGrid grid(block.shape, cut.tile, cut.order);
    RedistributeInfo& info = schedule_.info;
    (sending ? info.messages_sent : info.messages_received) += grid.count();
    if (info.messages_sent + info.messages_received > kMaxMessages) {
      refuse("chunks of ", cutting_.chunk_bytes, " bytes would take over ", kMaxMessages,
             " messages, which is the limit; raise scratch_bytes");
    }

    const Dims& strides = sending ? local_strides_ : out_strides_;
    const Index base = offset_of(sending ? block.in_sender : block.in_receiver, strides);
    std::vector<Message> messages;
    for (Index piece = 0; piece < grid.count(); ++piece) {
      const Dims origin = grid.origin(piece);
      const Dims shape = grid.shape_at(origin);
      const Dims wire = packed_strides(shape, cut.order, width);
      const Index bytes = element_count(shape) * width;
      const bool staged = !same_layout(shape, strides, wire);
      (sending ? info.bytes_sent : info.bytes_received) += bytes;
      if (staged) (sending ? info.bytes_packed : info.bytes_unpacked) += bytes;
      messages.push_back({peer, static_cast<int>(bytes), base + offset_of(origin, strides),
                          staged ? plan_for(role, shape, wire) : -1, 0});
    }
    return messages;
  }

  void add_step(int receiver, int sender) {
    const std::vector<Message> sends = messages_with(receiver, Role::pack);
    const std::vector<Message> receives = messages_with(sender, Role::unpack);
    for (std::size_t piece = 0; piece < std::max(sends.size(), receives.size()); ++piece) {
      const bool send = piece < sends.size();
      const bool receive = piece < receives.size();
      if ((send && !fits(sends[piece], schedule_.rounds.back().sends)) ||
          (receive && !fits(receives[piece], schedule_.rounds.back().receives))) {
        schedule_.rounds.emplace_back();
      }
      Round& round = schedule_.rounds.back();
      if (send) append(sends[piece], round.sends, schedule_.send_chunk_bytes);
      if (receive) append(receives[piece], round.receives, schedule_.receive_chunk_bytes);
    }
  }

  // Where the next staged message of a round would start.
  static Index chunk_end(const std::vector<Message>& messages) {
    Index end = 0;
    for (const Message& message : messages) {
      if (message.plan >= 0) end = round_up(message.offset_in_chunk + message.bytes, kLineBytes);
    }
    return end;
  }

  [[nodiscard]] bool fits(const Message& message, const std::vector<Message>& messages) const {
    return messages.size() < kMaxMessagesPerRound &&
           (message.plan < 0 || chunk_end(messages) + message.bytes <= cutting_.chunk_bytes);
  }

  static void append(Message message, std::vector<Message>& messages, Index& chunk_bytes) {
    message.offset_in_chunk = chunk_end(messages);
    messages.push_back(message);
    chunk_bytes = std::max(chunk_bytes, chunk_end(messages));
  }

  void add_kept_block() {
    const Block block = distribution_.block(place_.rank, place_.rank);
    const Index bytes = element_count(block.shape) * dtype_.width();
    if (bytes == 0) return;
    schedule_.info.bytes_kept = bytes;
    const Index rounds = std::ssize(schedule_.rounds);
    const Dims tile = balanced_tile(block.shape, local_strides_, out_strides_, dtype_.width(),
                                    std::max(kMinKeptPieceBytes, ceil_div(bytes, rounds)));
    const TileGrid grid(block.shape, tile, fastest_first(out_strides_));
    for (Index piece = 0; piece < grid.count(); ++piece) {
      const Dims origin = grid.origin(piece);
      schedule_.rounds[piece * rounds / grid.count()].kept.push_back(
          {plan_for(Role::keep, grid.shape_at(origin), {}),
           offset_of(block.in_sender, local_strides_) + offset_of(origin, local_strides_),
           offset_of(block.in_receiver, out_strides_) + offset_of(origin, out_strides_)});
    }
  }

  // Pieces come in few shapes, however many pieces and peers there are.
  int plan_for(Role role, const Dims& shape, const Dims& wire) {
    std::vector<Index> key{static_cast<Index>(role)};
    key.insert(key.end(), shape.begin(), shape.end());
    key.insert(key.end(), wire.begin(), wire.end());
    const auto [entry, is_new] =
        known_plans_.try_emplace(std::move(key), static_cast<int>(schedule_.plans.size()));
    if (is_new) {
      const Problem problem = box_copy(shape, role == Role::unpack ? wire : local_strides_,
                                       role == Role::pack ? wire : out_strides_, dtype_);
      const Plan plan = cached_plan(problem, {.threads = threads_, .streaming = streaming_});
      const bool two_ways = role == Role::pack && streaming_;
      const Plan cached =
          two_ways ? cached_plan(problem, {.threads = threads_, .streaming = false}) : plan;
      schedule_.plans.push_back({cached, plan});
      schedule_.workspace_bytes =
          std::max({schedule_.workspace_bytes, plan.workspace_bytes(), cached.workspace_bytes()});
    }
    return entry->second;
  }

  const Distribution& distribution_;
  const Cutting& cutting_;
  Dims local_strides_;
  Dims out_strides_;
  DType dtype_;
  Place place_;
  int threads_;
  bool streaming_;
  std::map<std::vector<Index>, int> known_plans_;
  Schedule schedule_;
};

}  // namespace

Schedule make_schedule(const Distribution& distribution, const Cutting& cutting,
                       const TensorDesc& local, const TensorDesc& out, Place place, int threads) {
  return Scheduler(distribution, cutting, local, out, place, threads).build();
}

}  // namespace reaxis::mpi
