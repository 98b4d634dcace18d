// Flags, barriers, and the buffers and queues of a TPipe.
#pragma once

#include "tensors.h"

enum pipe_t : uint8_t { PIPE_S, PIPE_MTE2, PIPE_V, PIPE_MTE3, PIPE_ALL };
enum event_t : int32_t {
  EVENT_ID0,
  EVENT_ID1,
  EVENT_ID2,
  EVENT_ID3,
  EVENT_ID4,
  EVENT_ID5,
  EVENT_ID6,
  EVENT_ID7,
};

namespace AscendC {
namespace detail {

constexpr uint8_t event_code(pipe_t from, pipe_t to) { return from * sim::kPipes + to; }

template <class Code>
constexpr sim::Event event_of(Code code) {
  const int number = static_cast<int>(code);
  return {static_cast<Pipe>(number / sim::kPipes), static_cast<Pipe>(number % sim::kPipes)};
}

constexpr sim::Event forward_event(TPosition from, TPosition to) {
  if (from == TPosition::GM) return {Pipe::MTE2, Pipe::V};
  if (to == TPosition::GM) return {Pipe::V, Pipe::MTE3};
  return from == to ? sim::Event{Pipe::V, Pipe::V} : sim::Event{Pipe::MTE2, Pipe::MTE3};
}

}  // namespace detail

enum class HardEvent : uint8_t {
  S_MTE2 = detail::event_code(PIPE_S, PIPE_MTE2),
  S_V = detail::event_code(PIPE_S, PIPE_V),
  S_MTE3 = detail::event_code(PIPE_S, PIPE_MTE3),
  MTE2_S = detail::event_code(PIPE_MTE2, PIPE_S),
  MTE2_V = detail::event_code(PIPE_MTE2, PIPE_V),
  MTE2_MTE3 = detail::event_code(PIPE_MTE2, PIPE_MTE3),
  V_S = detail::event_code(PIPE_V, PIPE_S),
  V_MTE2 = detail::event_code(PIPE_V, PIPE_MTE2),
  V_MTE3 = detail::event_code(PIPE_V, PIPE_MTE3),
  MTE3_S = detail::event_code(PIPE_MTE3, PIPE_S),
  MTE3_MTE2 = detail::event_code(PIPE_MTE3, PIPE_MTE2),
  MTE3_V = detail::event_code(PIPE_MTE3, PIPE_V),
};
using TEventID = int8_t;

template <HardEvent kEvent>
void SetFlag(int32_t id, detail::SourceLine where = detail::SourceLine::current()) {
  detail::sim::set_flag({"SetFlag", where}, detail::event_of(kEvent), id);
}

template <HardEvent kEvent>
void WaitFlag(int32_t id, detail::SourceLine where = detail::SourceLine::current()) {
  detail::sim::wait_flag({"WaitFlag", where}, detail::event_of(kEvent), id);
}

template <pipe_t kPipe>
void PipeBarrier(detail::SourceLine where = detail::SourceLine::current()) {
  detail::sim::barrier({"PipeBarrier", where},
                       kPipe == PIPE_ALL ? std::nullopt : std::optional(detail::Pipe{kPipe}));
}

template <TPosition kFrom, TPosition kTo, int32_t kDepth>
class TQueBind {
  using SourceLine = detail::SourceLine;
  using enum TPosition;
  static_assert((kFrom == GM && kTo == VECIN) || (kFrom == VECOUT && kTo == GM) ||
                    (kFrom == VECIN && kTo == VECOUT) || (kFrom == VECCALC && kTo == VECCALC),
                "a queue between these positions is not simulated");

 public:
  template <class T>
  LocalTensor<T> AllocTensor(SourceLine where = SourceLine::current()) {
    return LocalTensor<T>(detail::sim::allocate_tensor({"AllocTensor", where}, number_));
  }
  template <class T>
  bool EnQue(const LocalTensor<T>& tensor, SourceLine where = SourceLine::current()) {
    return detail::sim::enqueue({"EnQue", where}, number_, tensor.place);
  }
  template <class T>
  LocalTensor<T> DeQue(SourceLine where = SourceLine::current()) {
    return LocalTensor<T>(detail::sim::dequeue({"DeQue", where}, number_));
  }
  template <class T>
  void FreeTensor(const LocalTensor<T>& tensor, SourceLine where = SourceLine::current()) {
    detail::sim::free_tensor({"FreeTensor", where}, number_, tensor.place);
  }

 private:
  friend class TPipe;
  int number_ = -1;
};

template <TPosition kPosition, int32_t kDepth>
class TQue : public TQueBind<kPosition == TPosition::VECIN ? TPosition::GM : kPosition,
                             kPosition == TPosition::VECOUT ? TPosition::GM : kPosition, kDepth> {};

template <TPosition kPosition = TPosition::VECCALC>
class TBuf {
  using SourceLine = detail::SourceLine;

 public:
  template <class T>
  LocalTensor<T> Get() const {
    return LocalTensor<T>(whole_);
  }
  template <class T>
  LocalTensor<T> Get(uint32_t elements, SourceLine where = SourceLine::current()) const {
    return LocalTensor<T>(detail::sim::first_bytes({"Get", where}, whole_, elements * sizeof(T)));
  }

 private:
  friend class TPipe;
  detail::sim::Local whole_;
};

/// Its state is the core's, so every object of this class stands for the one that is open.
class TPipe {
  using SourceLine = detail::SourceLine;

 public:
  TPipe(SourceLine where = SourceLine::current()) : opened_(where) {
    detail::sim::open_pipe({"TPipe", where});
  }
  TPipe(const TPipe&) = delete;
  TPipe& operator=(const TPipe&) = delete;
  ~TPipe() {
    if (opened_) detail::sim::close_pipe({"~TPipe", *opened_});
  }

  template <TPosition kFrom, TPosition kTo, int32_t kDepth>
  bool InitBuffer(TQueBind<kFrom, kTo, kDepth>& queue, uint8_t count, uint32_t bytes,
                  SourceLine where = SourceLine::current()) {
    const auto position = static_cast<int>(kFrom == TPosition::GM ? kTo : kFrom);
    queue.number_ = detail::sim::add_queue(
        {"InitBuffer", where}, {detail::forward_event(kFrom, kTo), position, kDepth}, count, bytes);
    return true;
  }
  template <TPosition kPosition>
  bool InitBuffer(TBuf<kPosition>& buffer, uint32_t bytes,
                  SourceLine where = SourceLine::current()) {
    buffer.whole_ = detail::sim::add_buffer({"InitBuffer", where}, bytes);
    return true;
  }

  template <HardEvent kEvent>
  TEventID AllocEventID(SourceLine where = SourceLine::current()) {
    return detail::sim::take_event_id({"AllocEventID", where}, detail::event_of(kEvent), true);
  }
  template <HardEvent kEvent>
  void ReleaseEventID(TEventID id, SourceLine where = SourceLine::current()) {
    detail::sim::release_event_id({"ReleaseEventID", where}, detail::event_of(kEvent), id);
  }
  TEventID FetchEventID(HardEvent event, SourceLine where = SourceLine::current()) {
    return detail::sim::take_event_id({"FetchEventID", where}, detail::event_of(event), false);
  }

 private:
  friend TPipe* GetTPipePtr();
  explicit TPipe(std::nullopt_t /*unopened*/) {}

  std::optional<SourceLine> opened_;
};

inline TPipe* GetTPipePtr() {
  static TPipe open(std::nullopt);
  return &open;
}

}  // namespace AscendC

using AscendC::GetTPipePtr;

inline void set_flag(pipe_t from, pipe_t to, int32_t id,
                     reaxis::ascend::SourceLine where = reaxis::ascend::SourceLine::current()) {
  using reaxis::ascend::Pipe;
  reaxis::ascend::simulator::set_flag({"set_flag", where}, {Pipe{from}, Pipe{to}}, id);
}

inline void wait_flag(pipe_t from, pipe_t to, int32_t id,
                      reaxis::ascend::SourceLine where = reaxis::ascend::SourceLine::current()) {
  using reaxis::ascend::Pipe;
  reaxis::ascend::simulator::wait_flag({"wait_flag", where}, {Pipe{from}, Pipe{to}}, id);
}
