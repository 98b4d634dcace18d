// Collects each line of the destination word by word, in registers, and streams it.
#include "cpu/kernels/gather.hpp"

#include "cpu/streaming/kernels/per_isa.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {

template <int WordBytes>
REAXIS_INLINE Line gather_line(const std::byte* src, const std::int32_t* sources) {
  Line line;
  unroll<kVectorsPerLine>([&](auto i) REAXIS_INLINED {
    line.parts[i] = gather_vector<WordBytes>(src, sources + i * kVectorBytes / WordBytes);
  });
  return line;
}

template <int WordBytes>
void gather(const Gather& work, Batch batch, const std::byte* src_base, std::byte* dst,
            Streams& streams) {
  const auto [table, words] = work;
  Carry* carry = streams.carries;
  Feed feed = streams.feed;
  for (Index item = 0; item < batch.count; ++item, ++carry) {
    const std::byte* const src = src_base + batch.offsets[item].src;
    std::byte* const start = dst + batch.offsets[item].out;
    std::byte* const end = start + words * WordBytes;
    std::byte* const last = end - offset_in_line(end);
    const Index before = offset_in_line(start);
    std::byte* to = start - before;
    const std::int32_t* sources = table - before / WordBytes;
    const auto next_line = [&]() REAXIS_INLINED {
      prefetch_line(feed.base + *feed.next);
      skip(feed, 1);
      to += kLineBytes;
      sources += kLineBytes / WordBytes;
    };

    if (before != 0) {
      Line line = gather_line<WordBytes>(src, sources);
      if (continue_carry(*carry, start, line)) stream_line(to, line);
      next_line();
    }
    while (to != last) {
      stream_line(to, gather_line<WordBytes>(src, sources));
      next_line();
    }
    if (last != end) {
      if (carry->end != nullptr) flush_carry(*carry);
      hold(*carry, gather_line<WordBytes>(src, sources), end);
    }
    catch_up(feed, words * WordBytes / kLineBytes);
  }
  finish(feed);
}

}  // namespace

StreamingKernel<Gather> streamed_gather_kernel(Index word_bytes) {
  // Smaller words take more instructions than register transposes and a buffer do.
  return word_bytes == 16 ? gather<16> : word_bytes == 8 ? gather<8> : nullptr;
}

}  // namespace reaxis::cpu::REAXIS_ISA
