#pragma once

#include <cstring>
#include <utility>
#include <vector>

#include "cuda/device/words.hpp"
#include "cuda/emulator/counters.hpp"

namespace reaxis::cuda {

/// The `Memory` of one emulated launch, whose threads run one after another. It throws `Error` at
/// an unaligned access, one outside the shared memory, a race within it, and a byte of global
/// memory that is written twice. Shared memory starts out as noise.
class CheckedMemory {
 public:
  /// Counts accesses if `counters` is not null.
  CheckedMemory(Index shared_bytes, Counters* counters);

  void begin_block();
  void begin_thread(U32 thread);
  void end_phase();
  void end_block();
  void end_launch();

  template <class Word>
  Word load(const std::byte* from) {
    note_global(Access::load, from, sizeof(Word), sizeof(Word));
    Word value;
    std::memcpy(&value, from, sizeof value);
    return value;
  }

  template <class Word>
  void store(std::byte* to, const Word& value) {
    note_global(Access::store, to, sizeof(Word), sizeof(Word));
    std::memcpy(to, &value, sizeof value);
  }

  template <class Word>
  Word load_shared(U32 offset) {
    Word value;
    std::memcpy(&value, use_shared(Access::load_shared, offset, sizeof value), sizeof value);
    return value;
  }

  template <class Word>
  void store_shared(U32 offset, const Word& value) {
    std::memcpy(use_shared(Access::store_shared, offset, sizeof value), &value, sizeof value);
  }

  template <class Word>
  Word look_up(const void* table, U32 index) {
    Word value;
    std::memcpy(&value, static_cast<const std::byte*>(table) + index * sizeof value, sizeof value);
    return value;
  }

  void copy_to_shared(U32 offset, const std::byte* from, U32 bytes);
  void step(U32 number);

 private:
  enum class Access : U32 { load, store, load_shared, store_shared, copy_to_shared };

  struct Record {
    /// Equal for the lanes of one instruction of one warp.
    U64 instruction;
    Access access;
    U32 lane;
    U32 size;
    std::uintptr_t address;
  };

  void note_global(Access access, const std::byte* address, U32 size, U32 used);
  std::byte* use_shared(Access access, U32 offset, U32 size);
  void record(Access access, std::uintptr_t address, U32 size);
  void count_instruction(const Record* begin, const Record* end);

  Counters* counters_;
  std::vector<std::byte> shared_;
  /// For each byte, the thread that did so in this phase.
  std::vector<std::int16_t> writer_;
  std::vector<std::int16_t> reader_;
  std::vector<std::pair<std::uintptr_t, U32>> written_;

  U32 thread_ = 0;
  U32 step_ = 0;
  /// The accesses so far in this step, by kind and by the logarithm of their size.
  U32 ordinals_[5][5] = {};
  std::vector<Record> records_;
  /// Read, and written.
  std::vector<std::uintptr_t> block_sectors_[2];
};

}  // namespace reaxis::cuda
