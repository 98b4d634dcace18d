#include "cpu/run/writer.hpp"

#include <algorithm>

#include "core/integer.hpp"

namespace reaxis::cpu {
namespace {

// The memory queue gets a turn after converting this many elements.
constexpr Index kConvertedPerTurn = 512;

Index as_results(Index bytes, const Job& job) {
  return job.converting ? bytes / job.src_width * job.dst_width : bytes;
}

Index result_bytes(const Tables& tables, const Job& job) {
  return round_up(as_results(tables.buffer_bytes, job), kLineBytes);
}

}  // namespace

Index Writer::scratch_bytes(const Tables& tables, const Job& job) {
  return 2 * result_bytes(tables, job) + (job.converting ? tables.buffer_bytes : 0);
}

Writer::Writer(const Tables& tables, const Job& job, const Kernels& kernels,
               const Epilogue* epilogue, bool streaming, std::byte* scratch,
               MemoryQueue& memory_queue)
    : tables_(tables),
      job_(job),
      kernels_(kernels),
      epilogue_(epilogue),
      streaming_(streaming),
      memory_queue_(memory_queue),
      result_pitch_(as_results(tables.pitch, job)),
      results_(scratch),
      leaving_(results_ + result_bytes(tables, job)),
      values_(leaving_ + result_bytes(tables, job)) {}

void Writer::write(const std::byte* values, const Place& place) {
  if (epilogue_ != nullptr) {
    // Short pieces are converted together, unless a result depends on its place.
    const Index piece = tables_.piece_step == 0 ? place.elements : tables_.piece;
    const bool together = piece * std::max(2 * job_.src_width, job_.dst_width) <= 2 * kLineBytes &&
                          epilogue_->is_uniform();
    if (!streaming_ && !together) return store_converted(values, place);
    convert(values, place);
  }
  streaming_ ? queue(place) : copy_out(place);
}

void Writer::finish() {
  if (streaming_) kernels_.drain(memory_queue_);
}

void Writer::store_converted(const std::byte* values, const Place& place) const {
  const Index step = tables_.piece_step;
  for (const Index run : place.runs) {
    std::byte* const dst = place.dst + run;
    if (step == 0 || tables_.piece == 1) {
      epilogue_->store(values, place.elements, dst, step == 0 ? job_.dst_width : step);
    } else {
      for (Index at = 0, i = 0; at < place.elements; at += tables_.piece, ++i) {
        epilogue_->store(values + at * job_.src_width, tables_.piece, dst + i * step,
                         job_.dst_width);
      }
    }
    values += tables_.pitch;
  }
}

void Writer::convert(const std::byte* values, const Place& place) {
  if (!streaming_ && tables_.pitch <= kLineBytes) {
    const Index last = (std::ssize(place.runs) - 1) * tables_.pitch / job_.src_width;
    return epilogue_->compute(values, last + place.elements, place.dst, results_);
  }
  std::byte* results = results_;
  for (const Index run : place.runs) {
    for (Index at = 0; at < place.elements; at += kConvertedPerTurn) {
      const Index count = std::min(kConvertedPerTurn, place.elements - at);
      const Index offset = at * job_.dst_width;
      epilogue_->compute(values + at * job_.src_width, count, place.dst + run + offset,
                         results + offset);
      kernels_.advance(memory_queue_, count * job_.src_width);
    }
    values += tables_.pitch;
    results += result_pitch_;
  }
}

void Writer::copy_out(const Place& place) const {
  static constexpr Offsets kOnce{0, 0};
  const bool dense = tables_.piece_step == 0;
  kernels_.cells[0]({.src = results_,
                     .out = place.dst,
                     .items = &kOnce,
                     .item_count = 1,
                     .src_rows = dense ? &kOnce.src : tables_.buffer_pieces.data(),
                     .rows = dense ? 1 : place.elements / tables_.piece,
                     .out_columns = place.runs.data(),
                     .columns = std::ssize(place.runs),
                     .cell_bytes = (dense ? place.elements : tables_.piece) * job_.dst_width,
                     .row_step = tables_.piece_step,
                     .column_step = result_pitch_},
                    nullptr);
}

void Writer::queue(const Place& place) {
  kernels_.drain(memory_queue_);
  const Index bytes = place.elements * job_.dst_width;
  // A row's first and last lines take ordinary stores, and one that waits holds up all others.
  if (!place.continues || place.owned == place.elements) {
    for (const Index run : place.runs) {
      const auto start = reinterpret_cast<std::uintptr_t>(place.dst + run);
      if (!place.continues && start % kLineBytes != 0) __builtin_prefetch(place.dst + run, 1);
      if (place.owned == place.elements && (start + bytes) % kLineBytes != 0) {
        __builtin_prefetch(place.dst + run + bytes - 1, 1);
      }
    }
  }
  memory_queue_.writes.base = reinterpret_cast<std::uintptr_t>(place.dst);
  memory_queue_.writes.next = place.runs.data();
  memory_queue_.writes.end = place.runs.data() + place.runs.size();
  memory_queue_.writes.bytes = bytes;
  memory_queue_.buffer = results_;
  memory_queue_.pitch = result_pitch_;
  memory_queue_.owned = place.owned * job_.dst_width;
  memory_queue_.continues = place.continues;
  std::swap(results_, leaving_);
}

}  // namespace reaxis::cpu
