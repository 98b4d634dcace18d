#include "ascend/simulator/global_memory.hpp"

#include <bit>

#include "core/integer.hpp"

namespace reaxis::ascend::simulator {

std::span<const Stamp> ByteStamps::covering(Index offset, Index bytes) const {
  if (stamps_.empty()) return {};
  return {&stamps_[offset >> shift_], &stamps_[(offset + bytes - 1) >> shift_] + 1};
}

std::span<Stamp> ByteStamps::exactly(Index offset, Index bytes) {
  const int shift = std::min(shift_, std::countr_zero(static_cast<std::uint64_t>(offset | bytes)));
  if (shift < shift_ || stamps_.empty()) {
    std::vector<Stamp> finer((bytes_ >> shift) + 1);
    for (std::size_t i = 0; !stamps_.empty() && i < finer.size(); ++i) {
      finer[i] = stamps_[i >> (shift_ - shift)];
    }
    stamps_ = std::move(finer);
    shift_ = shift;
  }
  return std::span(stamps_).subspan(offset >> shift, bytes >> shift);
}

GlobalMemory::GlobalMemory(Report& report, Pipes& pipes, const std::vector<GlobalRange>& ranges)
    : report_(report), pipes_(pipes) {
  for (const GlobalRange& range : ranges) {
    if (range.bytes < 0 || (range.data == nullptr && range.bytes > 0)) {
      refuse("range ", ranges_.size(), " of global memory ",
             range.bytes < 0 ? "has a negative size" : "is null");
    }
    ranges_.push_back({reinterpret_cast<std::uintptr_t>(range.data), range.bytes, range.writable});
  }
  // Of two that overlap, only the writable one can have conflicts to show.
  std::stable_partition(ranges_.begin(), ranges_.end(),
                        [](const Range& range) { return range.writable; });
}

bool GlobalMemory::admits(Global place, Index bytes, bool writes) {
  const char* verb = writes ? "writes " : "reads ";
  const auto size = static_cast<std::uintptr_t>(bytes);
  const std::uintptr_t room = place.end - std::min(place.address, place.end);
  if (!report_.require(size <= room, kOutOfBounds, verb, bytes,
                       " bytes of a GlobalTensor that has ", room, " left")) {
    return false;
  }
  const Range* started = nullptr;
  for (Range& range : ranges_) {
    const std::uintptr_t offset = place.address - range.begin;
    if (offset >= static_cast<std::uintptr_t>(range.bytes)) continue;
    started = &range;
    if (size > range.bytes - offset) continue;
    admitted_ = &range;
    return report_.require(range.writable || !writes, kOutOfBounds,
                           "writes to global memory that the launch lists as constant");
  }
  if (started == nullptr) {
    report_.add(kOutOfBounds, verb, "global memory that the launch does not list");
  } else {
    report_.add(kOutOfBounds, verb, bytes, " bytes from byte ", place.address - started->begin,
                " on, of global memory that has ", started->bytes);
  }
  return false;
}

// Nothing orders two cores.
void GlobalMemory::follow(Stamp earlier, bool writes, bool other_writes) {
  constexpr const char* kName = "global memory";
  if (pipes_.is_of_another_core(earlier))
    return pipes_.conflict(earlier, writes, other_writes, kName);
  pipes_.follow(earlier, pipes_[earlier].pipe, writes, other_writes, kName);
}

const std::byte* GlobalMemory::read(std::uintptr_t address, Index bytes) {
  report_.profile.read_bytes += bytes;
  if (admitted_->writable) {
    const auto offset = static_cast<Index>(address - admitted_->begin);
    for (const Stamp writer : admitted_->written.covering(offset, bytes)) {
      if (writer != 0) follow(writer, false, true);
    }
    // A reader on another core conflicts with more than a later one does.
    for (Stamp& reader : admitted_->read.exactly(offset, bytes)) {
      if (!pipes_.is_of_another_core(reader)) reader = pipes_.stamp();
    }
  }
  return reinterpret_cast<const std::byte*>(address);
}

std::byte* GlobalMemory::write(std::uintptr_t address, Index bytes) {
  report_.profile.written_bytes += bytes;
  const auto offset = static_cast<Index>(address - admitted_->begin);
  for (const Stamp reader : admitted_->read.covering(offset, bytes)) {
    if (reader != 0) follow(reader, true, false);
  }
  const bool adds = pipes_[pipes_.stamp()].adds;
  for (Stamp& writer : admitted_->written.exactly(offset, bytes)) {
    if (writer != 0) {
      const Instruction& other = pipes_[writer];
      report_.require(adds, kWrittenTwice, "writes bytes of global memory that ", other.call.name,
                      " at ", other.call.where, " has written, on core ", other.core);
      // Sums need no order among themselves.
      if (adds && !other.adds) follow(writer, true, true);
      if (pipes_.is_of_another_core(writer) || (adds && !other.adds)) continue;
    }
    writer = pipes_.stamp();
  }
  return reinterpret_cast<std::byte*>(address);
}

void GlobalMemory::count_run(Index bytes, Index times) {
  report_.profile.bursts += times * ceil_div(bytes, kBlockBytes);
}

}  // namespace reaxis::ascend::simulator
