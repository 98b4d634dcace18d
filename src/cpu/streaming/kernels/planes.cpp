// Streams interleaved or separated planes straight from the registers. A step takes a line's worth
// of each plane. Steps start where the output meets a line; what comes before and after goes by the
// stack.
#include "cpu/kernels/plane_mixer.hpp"
#include "cpu/streaming/kernels/per_isa.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {

// Writes from the start of a run up to a line. A line before `from` may be read.
void write_head(Carry& carry, std::byte* start, const std::byte* from, Index bytes) {
  const Index before = offset_in_line(start);
  for (Index at = -before; at < bytes; at += kLineBytes) {
    Line line = load_line(from + at);
    if (at >= 0 || continue_carry(carry, start, line)) stream_line(start + at, line);
  }
}

// Writes from a line up to the end of a run. A line past the end may be read.
void write_tail(Carry& carry, std::byte* to, const std::byte* from, Index bytes) {
  Index at = 0;
  for (; at + kLineBytes <= bytes; at += kLineBytes) stream_line(to + at, load_line(from + at));
  if (at == bytes) return;
  if (carry.end != nullptr) flush_carry(carry);
  hold(carry, load_line(from + at), to + bytes);
}

template <int Width, int PlaneCount, bool Interleaving>
class PlaneStreamer {
 public:
  static void run(const StreamedPlanes& work, Batch batch, const std::byte* src_base,
                  std::byte* dst_base, Streams& streams) {
    const Index* const offsets = work.planes.offsets;
    const Index bytes = work.planes.length * Width;
    const std::uint16_t* slots = work.carry_slots;
    for (Index item = 0; item < batch.count; ++item, slots += kRuns) {
      const std::byte* const src = src_base + batch.offsets[item].src;
      std::byte* const dst = dst_base + batch.offsets[item].out;
      const auto run_start = [&](int run) { return Interleaving ? dst : dst + offsets[run]; };
      Index first = 0;
      while (offset_in_line(dst + first * kSpread) != 0) first += Width;
      const Index end = first + (bytes - first) / kLineBytes * kLineBytes;

      Line staged[1 + PlaneCount + 1];
      const auto* const lines = reinterpret_cast<const std::byte*>(staged + 1);
      if (first != 0) stage(src, offsets, 0, staged + 1);
      for (int run = 0; first != 0 && run < kRuns; ++run) {
        write_head(streams.carries[slots[run]], run_start(run), lines + run * kLineBytes,
                   first * kSpread);
      }
      stream(src, dst, offsets, first, end, streams.feed);
      if (end != bytes) stage(src, offsets, bytes - kLineBytes, staged + 1);
      for (int run = 0; end != bytes && run < kRuns; ++run) {
        write_tail(streams.carries[slots[run]], run_start(run) + end * kSpread,
                   lines + run * kLineBytes + (end + kLineBytes - bytes) * kSpread,
                   (bytes - end) * kSpread);
      }
      catch_up(streams.feed, bytes * PlaneCount / kLineBytes);
    }
    finish(streams.feed);
  }

 private:
  static constexpr int kRuns = Interleaving ? 1 : PlaneCount;
  // The bytes of an output run for each byte of a plane.
  static constexpr int kSpread = PlaneCount / kRuns;

  // The step that starts `at` bytes into the planes.
  REAXIS_INLINE static void make(const std::byte* src, const Index* offsets, Index at,
                                 Line* lines) {
    unroll<kVectorsPerLine>([&](auto part) REAXIS_INLINED {
      Vector vectors[PlaneCount];
      if constexpr (Interleaving) {
        load_joined<Width>(src + at + part * kVectorBytes, offsets, vectors);
      } else {
        load_split<Width>(src + (at + part * kVectorBytes) * PlaneCount, vectors);
      }
      unroll<PlaneCount>([&](auto i) REAXIS_INLINED {
        constexpr int kPlace = decltype(part)::value * (Interleaving ? PlaneCount : 1) +
                               decltype(i)::value * (Interleaving ? 1 : kVectorsPerLine);
        lines[kPlace / kVectorsPerLine].parts[kPlace % kVectorsPerLine] = vectors[i];
      });
    });
  }

  [[gnu::noinline]] static void stage(const std::byte* src, const Index* offsets, Index at,
                                      Line* lines) {
    make(src, offsets, at, lines);
  }

  [[gnu::noinline]] static void stream(const std::byte* src, std::byte* dst, const Index* offsets,
                                       Index first, Index end, Feed& shared_feed) {
    Feed feed = shared_feed;
    for (Index at = first; at < end; at += kLineBytes) {
      Line lines[PlaneCount];
      make(src, offsets, at, lines);
      unroll<PlaneCount>([&](auto i) REAXIS_INLINED {
        prefetch_line(feed.base + feed.next[i]);
        stream_line(dst + at * kSpread + (Interleaving ? i * kLineBytes : offsets[i]), lines[i]);
      });
      skip(feed, PlaneCount);
    }
    shared_feed.next = feed.next;
  }
};

template <int Width, int... PlaneCounts>
StreamingKernel<StreamedPlanes> choose(Index planes, bool interleaving) {
  StreamingKernel<StreamedPlanes> kernel = nullptr;
  const auto consider = [&](auto count) {
    if constexpr (count % 2 == 0 || kHasByteShuffle) {
      if (planes != count) return;
      kernel = interleaving ? PlaneStreamer<Width, count, true>::run
                            : PlaneStreamer<Width, count, false>::run;
    }
  };
  (consider(std::integral_constant<int, PlaneCounts>{}), ...);
  return kernel;
}

}  // namespace

// More planes than these do not fit the registers, and wider elements are gathered.
StreamingKernel<StreamedPlanes> planes_kernel(Index width, Index planes, bool interleaving) {
  return width == 1   ? choose<1, 2, 3, 4>(planes, interleaving)
         : width == 2 ? choose<2, 2, 3, 4>(planes, interleaving)
         : width == 4 ? choose<4, 2, 3, 4, 6>(planes, interleaving)
                      : nullptr;
}

}  // namespace reaxis::cpu::REAXIS_ISA
