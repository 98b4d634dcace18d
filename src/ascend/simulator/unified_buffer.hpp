// A core's memory: its bytes, which of them are defined, and who touched each block last.
#pragma once

#include <cstring>
#include <memory>

#include "ascend/simulator/queues.hpp"

namespace reaxis::ascend::simulator {

/// Bytes, and beside each whether it is defined. The two move together.
struct Cells {
  std::byte* bytes;
  bool* defined;

  [[nodiscard]] Cells operator+(Index offset) const { return {bytes + offset, defined + offset}; }
  [[nodiscard]] bool are_defined(Index count) const {
    return std::memchr(defined, 0, count) == nullptr;
  }
  void assign(const void* from, Index count) const {
    std::memcpy(bytes, from, count);
    std::memset(defined, 1, count);
  }
  void assign(Cells from, Index count) const {
    std::memmove(bytes, from.bytes, count);
    std::memmove(defined, from.defined, count);
  }
  void forget(Index count) const { std::memset(defined, 0, count); }
};

class UnifiedBuffer {
 public:
  UnifiedBuffer(Report& report, Pipes& pipes, Queues& queues, Index bytes);

  /// Whether `bytes` from `place` on lie in its tensor, and start on a multiple of `alignment`.
  [[nodiscard]] bool admits(Local place, Index bytes, const char* operand,
                            Index alignment = kBlockBytes);

  /// For the current instruction, and bytes that have been admitted.
  [[nodiscard]] Cells read(Index address, Index bytes);
  [[nodiscard]] Cells write(Index address, Index bytes);
  void forget(Local tensor) { at(tensor.address).forget(tensor.end - tensor.address); }

 private:
  struct Block {
    Clock written{};
    Clock read{};
  };

  [[nodiscard]] Cells at(Index address) { return Cells{bytes_.data(), defined_.get()} + address; }

  Report& report_;
  Pipes& pipes_;
  Queues& queues_;
  std::vector<std::byte> bytes_;
  std::unique_ptr<bool[]> defined_;
  std::vector<Block> blocks_;
};

}  // namespace reaxis::ascend::simulator
