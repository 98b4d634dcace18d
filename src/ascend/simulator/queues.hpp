// A TPipe: how it deals out the unified buffer, and the way of each buffer through its queue.
#pragma once

#include <deque>

#include "ascend/simulator/flags.hpp"

namespace reaxis::ascend::simulator {

class Queues {
 public:
  Queues(Report& report, Flags& flags, Index ub_bytes)
      : report_(report), flags_(flags), ub_bytes_(ub_bytes) {}

  void open();
  /// With `in_order`, reports what has not come back to its queue. A core that halts is not.
  void close(bool in_order);

  [[nodiscard]] int add_queue(QueueKind kind, Index count, Index bytes);
  [[nodiscard]] Local add_buffer(Index bytes);
  [[nodiscard]] Local place_tensor(Index address, Index bytes);
  [[nodiscard]] Local tensor_at(Index address) const;
  /// The part of the unified buffer after all tensors.
  [[nodiscard]] Local rest() const { return {used_bytes_, ub_bytes_}; }

  [[nodiscard]] Local allocate(int queue);
  bool enqueue(int queue, Local tensor);
  [[nodiscard]] Local dequeue(int queue);
  void free(int queue, Local tensor);
  /// Reports the use of a tensor that has been freed.
  void check_held(Local tensor);

 private:
  enum class State : std::uint8_t { free, held, queued };

  struct Buffer {
    Local whole;
    int queue = -1;
    State state = State::held;
    /// The id of the flag that the next holder waits for, or -1.
    int flag = -1;
    /// What brought it into its state.
    Call last;
  };
  struct Queue {
    QueueKind kind;
    std::deque<int> free;
    std::deque<int> queued;
  };

  Queue& queue_at(int number);
  /// Null, with a finding, unless the kernel holds it from this queue.
  Buffer* held_buffer(int queue, Local tensor);
  void hand_over(Buffer& buffer, State state, Event event);
  Local receive(std::deque<int>& waiting, Event event);

  Report& report_;
  Flags& flags_;
  Index ub_bytes_;
  Index used_bytes_ = 0;
  std::vector<Buffer> buffers_;
  std::vector<Queue> queues_;
};

}  // namespace reaxis::ascend::simulator
