#include "reaxis/mpi/redistribute.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "core/host_buffer.hpp"
#include "core/integer.hpp"
#include "core/overlap.hpp"
#include "mpi/exchange.hpp"
#include "mpi/scratch.hpp"
#include "mpi/tensors.hpp"
#include "mpi/thread_turn.hpp"
#include "mpi/tiles.hpp"

namespace reaxis::mpi {
namespace {

// Two chunks for sending and two for receiving.
constexpr Index kChunks = 4;

// Large enough to hide a message's fixed cost: a quarter of this measured slower, and four times
// as much no faster.
constexpr Index kDefaultChunkBytes = Index{512} << 10;

Index chunk_bytes_for(Index scratch_bytes, Index width) {
  const Index least = round_up(std::max(width, Index{1}), kLineBytes);
  if (scratch_bytes == 0) return std::max(kDefaultChunkBytes, least);
  if (scratch_bytes < kChunks * least) {
    refuse("scratch_bytes is ", scratch_bytes, ", but elements of ", width, " bytes need at least ",
           kChunks * least);
  }
  return std::min(round_down(scratch_bytes / kChunks, kLineBytes), kMaxMessageBytes);
}

void check_operand(const TensorDesc& tensor, const Dims& shape, const char* name) {
  check_host_tensor(tensor, name);
  if (tensor.shape != shape) {
    refuse(name, " has shape ", tensor.shape, ", but this rank's share has shape ", shape);
  }
}

void check_as_planned(const TensorDesc& tensor, const void* data, const TensorDesc& planned,
                      const char* name) {
  check_operand(tensor, planned.shape, name);
  if (tensor.dtype != planned.dtype) {
    fail(ErrorCode::invalid_type, name, " has dtype ", tensor.dtype, ", but the plan was made for ",
         planned.dtype);
  }
  if (tensor.dense_bytes() == 0) return;
  if (!same_layout(tensor.shape, tensor.strides, planned.strides)) {
    refuse(name, " has byte strides ", tensor.strides, ", but the plan was made for ",
           planned.strides);
  }
  if (data == nullptr) refuse("the pointer to ", name, " is null");
}

// Tells every rank the order of axes in memory on the ranks that hold most.
void adopt_memory_orders(const Channel& channel, const Distribution& distribution,
                         Cutting& cutting) {
  const int rank = channel.place().rank;
  const int axes = distribution.shape.size();
  std::array<int, 2 * kMaxRank> orders{};
  if (rank == distribution.from.largest_holder()) {
    std::copy_n(cutting.local_order.begin(), axes, orders.begin());
  }
  if (rank == distribution.to.largest_holder()) {
    std::copy_n(cutting.out_order.begin(), axes, orders.begin() + axes);
  }
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, orders.data(), 2 * axes, MPI_INT, MPI_MAX, channel.comm()),
            "MPI_Allreduce");
  std::copy_n(orders.begin(), axes, cutting.local_order.begin());
  std::copy_n(orders.begin() + axes, axes, cutting.out_order.begin());
}

}  // namespace

struct RedistributePlan::State {
  std::shared_ptr<Channel> channel;
  Distribution distribution;
  TensorDesc local;
  TensorDesc out;
  Terms terms;
  Schedule schedule;
  std::optional<Scratch> scratch;

  // `describe` sets `local` and `out`, inside the agreement since that too can fail.
  State(MPI_Comm comm, const Redistribution& job, const RedistributeOptions& options,
        FunctionRef<void(State&, int rank)> describe) {
    const ThreadTurn turn;
    channel = Channel::of(comm);
    const Place place = channel->place();
    Cutting cutting;
    agree(*channel, "redistribute", [&] {
      distribution = Distribution(job, place.ranks);
      describe(*this, place.rank);
      check_operands(place.rank);
      cutting = {chunk_bytes_for(options.scratch_bytes, local.dtype.width()),
                 fastest_first(local.strides),
                 fastest_first(distribution.in_source_axes(out.strides))};
      terms = distribution.terms();
      terms.push_back(
          {"dtype", options.dtype_name.empty() ? to_string(local.dtype) : options.dtype_name});
      terms.push_back({"the bytes of an element", std::to_string(local.dtype.width())});
      terms.push_back({"scratch_bytes", std::to_string(kChunks * cutting.chunk_bytes)});
      return terms;
    });
    adopt_memory_orders(*channel, distribution, cutting);
    agree(*channel, "redistribute", [&] {
      // Plans that differ only in this cut their blocks differently, and must not be mixed.
      terms.push_back(
          {"the order of axes in memory", concat(cutting.local_order, " to ", cutting.out_order)});
      schedule = make_schedule(distribution, cutting, local, out, place, options.threads);
      scratch.emplace(schedule.info.scratch_bytes, kChunks * cutting.chunk_bytes);
      return Terms{};
    });
  }

  void check_operands(int rank) const {
    check_operand(local, distribution.local_shape(rank), "local");
    check_operand(out, distribution.out_shape(rank), "out");
    check_destination(out, "out");
    if (out.dtype != local.dtype) {
      fail(ErrorCode::invalid_type, "out has dtype ", out.dtype, ", but local has dtype ",
           local.dtype);
    }
    // Other ranks' shares are measured here too, so the whole tensor must be within the limit.
    static_cast<void>(dense_strides(distribution.shape, local.dtype));
  }
};

RedistributePlan::RedistributePlan(const TensorDesc& local, const TensorDesc& out, MPI_Comm comm,
                                   const Redistribution& job, const RedistributeOptions& options)
    : state_(std::make_shared<State>(comm, job, options, [&](State& state, int /*rank*/) {
        state.local = local;
        state.out = out;
      })) {}

RedistributePlan::RedistributePlan(DType dtype, MPI_Comm comm, const Redistribution& job,
                                   const RedistributeOptions& options)
    : state_(std::make_shared<State>(comm, job, options, [&](State& state, int rank) {
        state.local = {state.distribution.local_shape(rank), dtype};
        state.out = {state.distribution.out_shape(rank), dtype};
      })) {}

void RedistributePlan::run(const ConstView& local, const View& out) const {
  const ThreadTurn turn;
  const State& state = *state_;
  const auto* source = static_cast<const std::byte*>(local.data);
  HostBuffer copy;
  agree(*state.channel, "a run of a plan", [&] {
    check_as_planned(local, local.data, state.local, "local");
    check_as_planned(out, out.data, state.out, "out");
    const Range span = span_of(local);
    if (ranges_overlap(local.data, span, out.data, span_of(out))) {
      copy = HostBuffer(span.size(), "a copy of local, which overlaps out");
      execute(box_copy({span.size()}, {1}, {1}, kUInt8), source + span.begin, copy.data(),
              {.threads = 1});
      source = copy.data() - span.begin;
    }
    return state.terms;
  });
  exchange(state.schedule, state.channel->comm(), source, static_cast<std::byte*>(out.data),
           state.scratch->data());
}

void RedistributePlan::run(const void* local, void* out) const {
  run(ConstView(local, state_->local), View(out, state_->out));
}

void RedistributePlan::fail_together(const Error& error) const {
  const ThreadTurn turn;
  object_to(*state_->channel, error);
}

const TensorDesc& RedistributePlan::local() const { return state_->local; }
const TensorDesc& RedistributePlan::out() const { return state_->out; }
const RedistributeInfo& RedistributePlan::info() const { return state_->schedule.info; }

std::string to_string(const RedistributePlan& plan) {
  const Distribution& distribution = plan.state_->distribution;
  const Place place = plan.state_->channel->place();
  const RedistributeInfo& info = plan.info();
  return concat("global    ", distribution.shape, " of ", plan.local().dtype, ", split moves from ",
                "axis ", distribution.from.axis, " to axis ", distribution.to.axis, ", axes ",
                distribution.axes,  //
                "\nrank      ", place.rank, " of ", place.ranks, ": ", plan.local().shape, " to ",
                plan.out().shape,                           //
                "\nkeeps     ", info.bytes_kept, " bytes",  //
                "\nsends     ", info.bytes_sent, " bytes in ", info.messages_sent, " messages, ",
                info.bytes_packed, " bytes packed",  //
                "\nreceives  ", info.bytes_received, " bytes in ", info.messages_received,
                " messages, ", info.bytes_unpacked, " bytes unpacked",  //
                "\nscratch   ", info.scratch_bytes, " bytes");
}

void redistribute(const ConstView& local, const View& out, MPI_Comm comm, const Redistribution& job,
                  const RedistributeOptions& options) {
  RedistributePlan(local, out, comm, job, options).run(local, out);
}

}  // namespace reaxis::mpi
