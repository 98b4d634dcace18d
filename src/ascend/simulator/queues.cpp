#include "ascend/simulator/queues.hpp"

#include "core/integer.hpp"

namespace reaxis::ascend::simulator {
namespace {

constexpr Index kMostBuffers = 64;
// Each may hold one of the ids of an event.
constexpr Index kMostBuffersOfPosition = 8;

Event reverse_of(Event event) { return {event.to, event.from}; }

}  // namespace

void Queues::open() {
  report_.require_or_halt(!flags_.is_managed(), kQueueMisuse, "is made while another one is open");
  flags_.set_managed(true);
  used_bytes_ = 0;
}

void Queues::close(bool in_order) {
  for (Buffer& buffer : buffers_) {
    if (buffer.queue < 0) continue;
    const Event forward = queues_[buffer.queue].kind.forward;
    if (buffer.flag >= 0) {
      flags_.wait(buffer.state == State::free ? reverse_of(forward) : forward, buffer.flag, false);
    }
    if (buffer.state == State::free || !in_order) continue;
    report_.call = buffer.last;
    report_.add(kQueueMisuse, "is followed by no ",
                buffer.state == State::queued ? "DeQue" : "FreeTensor");
  }
  buffers_.clear();
  queues_.clear();
  used_bytes_ = 0;
  flags_.set_managed(false);
}

Local Queues::add_buffer(Index bytes) {
  const Index end = used_bytes_ + round_up(bytes, kBlockBytes);
  report_.require_or_halt(flags_.is_managed(), kQueueMisuse, "needs a TPipe");
  report_.require_or_halt(end <= ub_bytes_, kBufferOverflow, "brings the buffers to ", end,
                          " bytes, but the unified buffer has ", ub_bytes_);
  report_.require(std::ssize(buffers_) < kMostBuffers, kBufferOverflow, "makes more than ",
                  kMostBuffers, " buffers");
  const Local whole{std::exchange(used_bytes_, end), end, static_cast<int>(buffers_.size())};
  buffers_.push_back({.whole = whole, .last = report_.call});
  return whole;
}

int Queues::add_queue(QueueKind kind, Index count, Index bytes) {
  const Index others = std::count_if(buffers_.begin(), buffers_.end(), [&](const Buffer& buffer) {
    return buffer.queue >= 0 && queues_[buffer.queue].kind.position == kind.position;
  });
  report_.require(others + count <= kMostBuffersOfPosition, kBufferOverflow, "makes more than ",
                  kMostBuffersOfPosition, " queue buffers for one position");
  const auto number = static_cast<int>(queues_.size());
  queues_.push_back({kind, {}, {}});
  for (Index i = 0; i < count; ++i) {
    queues_.back().free.push_back(add_buffer(bytes).buffer);
    buffers_.back().queue = number;
    buffers_.back().state = State::free;
  }
  return number;
}

Local Queues::place_tensor(Index address, Index bytes) {
  const Index end = address + round_up(bytes, kBlockBytes);
  report_.require_or_halt(end <= ub_bytes_, kBufferOverflow, "ends at byte ", end,
                          ", but the unified buffer has ", ub_bytes_);
  used_bytes_ = std::max(used_bytes_, round_up(end, kBlockBytes));
  return {address, end};
}

Local Queues::tensor_at(Index address) const {
  if (address < 0) return {};
  for (const Buffer& buffer : buffers_) {
    if (address < buffer.whole.end) return {address, buffer.whole.end, buffer.whole.buffer};
  }
  return {std::min(address, ub_bytes_), flags_.is_managed() ? 0 : ub_bytes_};
}

Queues::Queue& Queues::queue_at(int number) {
  report_.require_or_halt(number >= 0 && number < std::ssize(queues_), kQueueMisuse,
                          "uses a queue that InitBuffer has given no buffers");
  return queues_[number];
}

Queues::Buffer* Queues::held_buffer(int queue, Local tensor) {
  const bool known = tensor.buffer >= 0 && tensor.buffer < std::ssize(buffers_);
  Buffer* buffer = known ? &buffers_[tensor.buffer] : nullptr;
  const bool is_held =
      report_.require(known && buffer->queue == queue, kQueueMisuse,
                      "is given a tensor that is not of this queue") &&
      report_.require(buffer->state == State::held, kQueueMisuse, "is given a tensor that ",
                      buffer->last.name, " at ", buffer->last.where, " has given up");
  return is_held ? buffer : nullptr;
}

// A queue from V to V needs no flags.
void Queues::hand_over(Buffer& buffer, State state, Event event) {
  if (event.from != event.to) {
    buffer.flag = flags_.take_id(event, true);
    flags_.set(event, buffer.flag);
  }
  buffer.state = state;
  buffer.last = report_.call;
}

Local Queues::receive(std::deque<int>& waiting, Event event) {
  Buffer& buffer = buffers_[waiting.front()];
  waiting.pop_front();
  if (buffer.flag >= 0) {
    flags_.wait(event, buffer.flag);
    flags_.release_id(event, std::exchange(buffer.flag, -1));
  }
  buffer.state = State::held;
  buffer.last = report_.call;
  return buffer.whole;
}

Local Queues::allocate(int queue) {
  Queue& from = queue_at(queue);
  report_.require_or_halt(!from.free.empty(), kQueueMisuse,
                          "would hang: no buffer of its queue has been freed");
  return receive(from.free, reverse_of(from.kind.forward));
}

bool Queues::enqueue(int queue, Local tensor) {
  Queue& into = queue_at(queue);
  Buffer* buffer = held_buffer(queue, tensor);
  if (buffer == nullptr ||
      !report_.require(std::ssize(into.queued) < into.kind.depth, kQueueMisuse,
                       "finds its queue full, at the depth of ", into.kind.depth)) {
    return false;
  }
  hand_over(*buffer, State::queued, into.kind.forward);
  into.queued.push_back(tensor.buffer);
  return true;
}

Local Queues::dequeue(int queue) {
  Queue& from = queue_at(queue);
  report_.require_or_halt(!from.queued.empty(), kQueueMisuse, "finds its queue empty");
  return receive(from.queued, from.kind.forward);
}

void Queues::free(int queue, Local tensor) {
  Queue& into = queue_at(queue);
  Buffer* buffer = held_buffer(queue, tensor);
  if (buffer == nullptr) return;
  hand_over(*buffer, State::free, reverse_of(into.kind.forward));
  into.free.push_back(tensor.buffer);
}

void Queues::check_held(Local tensor) {
  if (tensor.buffer < 0 || tensor.buffer >= std::ssize(buffers_)) return;
  const Buffer& buffer = buffers_[tensor.buffer];
  report_.require(buffer.state != State::free, kQueueMisuse, "uses a buffer that is free since ",
                  buffer.last.name, " at ", buffer.last.where);
}

}  // namespace reaxis::ascend::simulator
