#pragma once

#include "cpu/epilogue/epilogue.hpp"
#include "cpu/planner/tables.hpp"

namespace reaxis::cpu {

/// Takes blocks from a buffer to the destination, through the cast or arithmetic if there is any.
class Writer {
 public:
  /// Where a block goes. `owned` and `continues` are as in `MemoryQueue`, in elements.
  struct Place {
    std::byte* dst;
    std::span<const Index> runs;
    Index elements;
    Index owned;
    bool continues;
  };

  static Index scratch_bytes(const Tables& tables, const Job& job);

  Writer(const Tables& tables, const Job& job, const Kernels& kernels, const Epilogue* epilogue,
         bool streaming, std::byte* scratch, MemoryQueue& memory_queue);

  /// For the next block, in the source's type.
  [[nodiscard]] std::byte* buffer() const { return epilogue_ != nullptr ? values_ : results_; }

  /// Streaming stores are only queued: the memory queue does them while the next block is made.
  void write(const std::byte* values, const Place& place);

  void finish();

 private:
  void store_converted(const std::byte* values, const Place& place) const;
  void convert(const std::byte* values, const Place& place);
  void copy_out(const Place& place) const;
  void queue(const Place& place);

  const Tables& tables_;
  const Job& job_;
  const Kernels& kernels_;
  const Epilogue* epilogue_;
  bool streaming_;
  MemoryQueue& memory_queue_;
  Index result_pitch_;
  std::byte* results_;
  std::byte* leaving_;
  std::byte* values_;
};

}  // namespace reaxis::cpu
