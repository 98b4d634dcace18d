#include "cuda/emulator/memory.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "core/fail.hpp"

namespace reaxis::cuda {
namespace {

constexpr std::uintptr_t kSectorBytes = 32;
constexpr U32 kBankCount = 32;
constexpr U32 kBankBytes = 4;

constexpr std::int16_t kNobody = -1;
// Several readers, or a copy that may land at any time before the barrier.
constexpr std::int16_t kOthers = -2;

template <class... Parts>
[[noreturn]] void fault(const Parts&... parts) {
  fail(ErrorCode::device, "the emulated GPU caught ", parts...);
}

void keep_distinct(std::vector<std::uintptr_t>& values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

}  // namespace

CheckedMemory::CheckedMemory(Index shared_bytes, Counters* counters)
    : counters_(counters),
      shared_(shared_bytes),
      writer_(shared_bytes, kNobody),
      reader_(shared_bytes, kNobody) {}

void CheckedMemory::begin_block() {
  for (std::size_t i = 0; i < shared_.size(); ++i) shared_[i] = static_cast<std::byte>(i | 0xa1);
}

void CheckedMemory::begin_thread(U32 thread) {
  thread_ = thread;
  step(0);
}

void CheckedMemory::step(U32 number) {
  step_ = number;
  if (counters_ != nullptr) std::memset(ordinals_, 0, sizeof ordinals_);
}

void CheckedMemory::copy_to_shared(U32 offset, const std::byte* from, U32 bytes) {
  if (bytes > kVectorBytes) fault("a copy of ", bytes, " bytes to shared memory");
  note_global(Access::load, from, kVectorBytes, bytes);
  std::byte* to = use_shared(Access::copy_to_shared, offset, kVectorBytes);
  std::fill(std::copy_n(from, bytes, to), to + kVectorBytes, std::byte{});
}

void CheckedMemory::note_global(Access access, const std::byte* address, U32 size, U32 used) {
  const auto number = reinterpret_cast<std::uintptr_t>(address);
  if (number % size != 0) fault("an unaligned global access of ", size, " bytes");
  if (access == Access::store) written_.emplace_back(number, size);
  if (counters_ == nullptr) return;
  Traffic& traffic = access == Access::store ? counters_->writes : counters_->reads;
  traffic.bytes += used;
  if (size == kVectorBytes) traffic.vector_bytes += used;
  record(access, number, size);
}

std::byte* CheckedMemory::use_shared(Access access, U32 offset, U32 size) {
  if (offset % size != 0 || std::size_t{offset} + size > shared_.size()) {
    fault("an access of ", size, " bytes at ", offset, " of ", shared_.size(), " shared bytes");
  }
  const auto self = static_cast<std::int16_t>(thread_);
  const auto is_foreign = [&](std::int16_t user) { return user != kNobody && user != self; };
  for (U32 at = offset; at < offset + size; ++at) {
    if (is_foreign(writer_[at]) || (access != Access::load_shared && is_foreign(reader_[at]))) {
      fault("a race of thread ", thread_, " on shared byte ", at);
    }
    if (access == Access::load_shared) {
      reader_[at] = is_foreign(reader_[at]) ? kOthers : self;
    } else {
      writer_[at] = access == Access::copy_to_shared ? kOthers : self;
    }
  }
  if (counters_ != nullptr) record(access, offset, size);
  return shared_.data() + offset;
}

void CheckedMemory::record(Access access, std::uintptr_t address, U32 size) {
  const auto kind = static_cast<U64>(access);
  const U64 width = std::countr_zero(size);
  const U64 instruction = U64{thread_ / kWarpSize} << 56 | kind << 52 | width << 48 |
                          U64{step_} << 24 | ordinals_[kind][width]++;
  records_.push_back({instruction, access, thread_ % kWarpSize, size, address});
}

void CheckedMemory::count_instruction(const Record* begin, const Record* end) {
  std::vector<std::uintptr_t> touched;
  if (begin->access == Access::load || begin->access == Access::store) {
    const bool writes = begin->access == Access::store;
    for (const Record* lane = begin; lane != end; ++lane) {
      touched.push_back(lane->address / kSectorBytes);
    }
    keep_distinct(touched);
    (writes ? counters_->writes : counters_->reads).warp_sectors += std::ssize(touched);
    std::vector<std::uintptr_t>& of_block = block_sectors_[writes ? 1 : 0];
    of_block.insert(of_block.end(), touched.begin(), touched.end());
    return;
  }
  // Words of 8 and 16 bytes are served to half and a quarter of the warp at a time. Lanes that use
  // the same 4 bytes are served together.
  const U32 lanes = kBankCount * kBankBytes / std::max(begin->size, kBankBytes);
  while (begin != end) {
    touched.clear();
    for (const U32 wave = begin->lane / lanes; begin != end && begin->lane / lanes == wave;
         ++begin) {
      touched.push_back(begin->address / kBankBytes);
    }
    keep_distinct(touched);
    std::array<Index, kBankCount> load{};
    for (const std::uintptr_t word : touched) ++load[word % kBankCount];
    const Index turns = *std::max_element(load.begin(), load.end());
    counters_->wavefronts += turns;
    counters_->bank_conflicts += turns - 1;
  }
}

void CheckedMemory::end_phase() {
  std::fill(writer_.begin(), writer_.end(), kNobody);
  std::fill(reader_.begin(), reader_.end(), kNobody);
  std::sort(records_.begin(), records_.end(), [](const Record& a, const Record& b) {
    return std::pair(a.instruction, a.lane) < std::pair(b.instruction, b.lane);
  });
  const Record* const last = records_.data() + records_.size();
  for (const Record* begin = records_.data(); begin != last;) {
    const Record* end = std::find_if(
        begin, last, [&](const Record& lane) { return lane.instruction != begin->instruction; });
    count_instruction(begin, end);
    begin = end;
  }
  records_.clear();
}

void CheckedMemory::end_block() {
  if (counters_ == nullptr) return;
  for (auto& sectors : block_sectors_) keep_distinct(sectors);
  counters_->reads.block_sectors += std::ssize(block_sectors_[0]);
  counters_->writes.block_sectors += std::ssize(block_sectors_[1]);
  for (auto& sectors : block_sectors_) sectors.clear();
}

void CheckedMemory::end_launch() {
  std::sort(written_.begin(), written_.end());
  for (std::size_t i = 1; i < written_.size(); ++i) {
    if (written_[i - 1].first + written_[i - 1].second > written_[i].first) {
      fault("a byte of global memory that is written twice");
    }
  }
}

}  // namespace reaxis::cuda
