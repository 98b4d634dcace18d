#include "ascend/simulator/unified_buffer.hpp"

#include "core/integer.hpp"

namespace reaxis::ascend::simulator {
namespace {
constexpr const char* kBufferName = "the unified buffer";
}

UnifiedBuffer::UnifiedBuffer(Report& report, Pipes& pipes, Queues& queues, Index bytes)
    : report_(report),
      pipes_(pipes),
      queues_(queues),
      bytes_(bytes),
      defined_(std::make_unique<bool[]>(bytes)),
      blocks_(ceil_div(bytes, kBlockBytes)) {}

bool UnifiedBuffer::admits(Local place, Index bytes, const char* operand, Index alignment) {
  queues_.check_held(place);
  // A tensor may be left over from a launch on another chip.
  const Index room = std::min(place.end, std::ssize(bytes_)) - place.address;
  return report_.require(bytes <= room, kOutOfBounds, "needs ", bytes, " bytes of its ", operand,
                         ", which has ", std::max(room, Index{0})) &&
         report_.require(place.address % alignment == 0, kMisaligned, "has its ", operand,
                         " at byte ", place.address, " of ", kBufferName,
                         ", which is no multiple of ", alignment);
}

Cells UnifiedBuffer::read(Index address, Index bytes) {
  for (Index i = address / kBlockBytes; i * kBlockBytes < address + bytes; ++i) {
    for (const Pipe other : {Pipe::MTE2, Pipe::V}) {
      pipes_.follow(blocks_[i].written[other], other, false, true, kBufferName);
    }
    blocks_[i].read[pipes_.pipe()] = pipes_.stamp();
  }
  return at(address);
}

Cells UnifiedBuffer::write(Index address, Index bytes) {
  for (Index i = address / kBlockBytes; i * kBlockBytes < address + bytes; ++i) {
    for (const Pipe other : {Pipe::MTE3, Pipe::V}) {
      pipes_.follow(blocks_[i].read[other], other, true, false, kBufferName);
    }
    for (const Pipe other : {Pipe::V, Pipe::MTE2}) {
      pipes_.follow(blocks_[i].written[other], other, true, true, kBufferName);
    }
    blocks_[i].written[pipes_.pipe()] = pipes_.stamp();
  }
  return at(address);
}

}  // namespace reaxis::ascend::simulator
